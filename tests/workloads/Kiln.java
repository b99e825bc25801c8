import java.util.concurrent.locks.LockSupport;

/** Runs, allocates, blocks and waits for some milliseconds, on stacks both within and past 64 frames. */
public class Kiln {
    static final Object door = new Object();
    static volatile Object kept;
    static long end;

    static void fire(int depth) {
        if (depth > 0) {
            Runnable inner = () -> fire(depth - 1);
            inner.run();
            return;
        }
        long heat = 0;
        for (int i = 0; i < 4_000_000; i++)
            heat += i * heat + i;
        kept = heat;
    }

    static void load() {
        for (int i = 0; i < 100; i++)
            kept = new byte[1000];
    }

    static void tend() {
        try {
            while (System.nanoTime() < end) {
                synchronized (door) {
                    Thread.sleep(60);
                }
                LockSupport.parkNanos(20_000_000);
                Object bell = new Object();
                synchronized (bell) {
                    bell.wait(20);
                }
            }
        } catch (InterruptedException interrupt) {
            throw new AssertionError(interrupt);
        }
    }

    public static void main(String[] arguments) {
        end = System.nanoTime() + Long.parseLong(arguments[0]) * 1_000_000;
        for (int i = 0; i < 2; i++)
            new Thread(Kiln::tend, "t\u00f6pfer " + i).start();
        while (System.nanoTime() < end) {
            fire(2);
            fire(30);
            load();
        }
    }
}
