import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Runs virtual threads for the milliseconds given or until there is something to read on standard
 * input. Each yields deep in one of two chains of calls, and then works there, when its callers are
 * still on the heap. Three quarters of the work is under oat, which alone leads to grindOat. It
 * needs Java 21, but compiles with any version.
 */
public class Virtual {
    static volatile long sink;

    static long grindOat(long seed) {
        for (int i = 0; i < 300_000; i++)
            seed = seed * 31 + (seed >> 7) + i;
        return seed;
    }

    static long grindRye(long seed) {
        for (int i = 0; i < 100_000; i++)
            seed = seed * 31 + (seed >> 7) + i;
        return seed;
    }

    // So many arguments that some are passed on the stack.
    static long descend(int depth, boolean isOat, long a, long b, long c, long d, long e) {
        if (depth > 0)
            return descend(depth - 1, isOat, b, c, d, e, a) + a;
        Thread.yield();
        return isOat ? grindOat(sink) : grindRye(sink);
    }

    static void oat() {
        sink = descend(100, true, 1, 2, 3, 4, 5);
    }

    static void rye() {
        sink = descend(90, false, 1, 2, 3, 4, 5);
    }

    static void serve() {
        while (true) {
            oat();
            rye();
        }
    }

    public static void main(String[] arguments) throws Exception {
        var executor =
            (ExecutorService)Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        long end = System.nanoTime() + Long.parseLong(arguments[0]) * 1_000_000;
        System.out.println("ready");
        for (int count = 0; count < 4; count++)
            executor.execute(Virtual::serve);
        while (System.nanoTime() < end && System.in.available() == 0)
            Thread.sleep(20);
    }
}
