/**
 * Splits its CPU time 75/25 between two methods, which the compiler inlines into `both`. It runs for
 * the milliseconds given or until there is something to read on standard input.
 */
public class Inlined {
    static volatile long sink;

    static long heavy(long seed) {
        for (int i = 0; i < 300_000; i++)
            seed = seed * 31 + (seed >> 7) + i;
        return seed;
    }

    static long light(long seed) {
        for (int i = 0; i < 100_000; i++)
            seed = seed * 31 + (seed >> 7) + i;
        return seed;
    }

    static void both() {
        sink = heavy(sink);
        sink = light(sink);
    }

    public static void main(String[] arguments) throws java.io.IOException {
        long end = System.nanoTime() + Long.parseLong(arguments[0]) * 1_000_000;
        System.out.println("ready");
        while (System.nanoTime() < end && System.in.available() == 0)
            for (int turn = 0; turn < 10; turn++)
                both();
    }
}
