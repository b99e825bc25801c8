/**
 * Splits its CPU time 75/25 between two methods, for the milliseconds given or until there is
 * something to read on standard input. With "stay" after them, it then waits for that input.
 */
public class Split {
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

    public static void main(String[] arguments) throws java.io.IOException {
        var threads = java.lang.management.ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + Long.parseLong(arguments[0]) * 1_000_000;
        System.out.println("ready");
        while (threads.getCurrentThreadCpuTime() < end && System.in.available() == 0)
            for (int turn = 0; turn < 10; turn++)
                sink = heavy(sink) + light(sink);
        if (arguments.length > 1)
            System.in.read();
    }
}
