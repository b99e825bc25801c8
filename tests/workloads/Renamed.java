import java.io.IOException;
import java.util.concurrent.locks.LockSupport;

/**
 * Takes the name of each of two methods, and waits there for a byte or the end of standard input.
 * It also renames another thread, which the kernel is not told.
 */
public class Renamed {
    static volatile boolean isResting;

    static void oat() throws IOException {
        System.in.read();
    }

    static void rye() throws IOException {
        System.in.read();
    }

    static void rest() {
        isResting = true;
        while (true)
            LockSupport.park();
    }

    public static void main(String[] arguments) throws Exception {
        Thread resting = new Thread(Renamed::rest);
        resting.setDaemon(true);
        resting.start();
        while (!isResting)
            Thread.sleep(1);
        resting.setName("named-by-another-thread");
        Thread.currentThread().setName("oat");
        oat();
        Thread.currentThread().setName("rye");
        rye();
    }
}
