/**
 * Splits its CPU time 75/25 between two methods, for the milliseconds given. Turns are of random
 * length, so that no sampling rate keeps step with them.
 */
public class Split {
    static volatile long sink;

    static long heavy(long seed, int size) {
        for (int i = 0; i < 3 * size; i++)
            seed = seed * 31 + (seed >> 7) + i;
        return seed;
    }

    static long light(long seed, int size) {
        for (int i = 0; i < size; i++)
            seed = seed * 31 + (seed >> 7) + i;
        return seed;
    }

    public static void main(String[] arguments) {
        var threads = java.lang.management.ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + Long.parseLong(arguments[0]) * 1_000_000;
        var random = new java.util.Random();
        System.out.println("ready");
        while (threads.getCurrentThreadCpuTime() < end)
            for (int turn = 0; turn < 10; turn++) {
                int size = random.nextInt(200_000);
                sink = heavy(sink, size) + light(sink, size);
            }
    }
}
