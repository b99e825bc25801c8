import java.util.function.LongUnaryOperator;

/**
 * Takes turns between three chains of calls that share no method, for up to two minutes. The third
 * ends in calls of an interface, which go through stubs that have no frame.
 */
public class Chains {
    static long sink;
    static LongUnaryOperator[] steps = {x -> x + 1, x -> x + 2, x -> x + 3, x -> x + 4};

    static long leafA(long seed) {
        for (int i = 0; i < 20_000; i++)
            seed = seed * 31 + i;
        return seed;
    }

    static long leafB(long seed) {
        for (int i = 0; i < 20_000; i++)
            seed = seed * 37 + i;
        return seed;
    }

    static long midA(long seed) {
        return leafA(seed) + 1;
    }

    static long midB(long seed) {
        return leafB(seed) + 1;
    }

    static long dispatch(long seed) {
        for (int i = 0; i < 2_000; i++)
            seed = steps[i & 3].applyAsLong(seed);
        return seed;
    }

    static void topC() {
        sink += dispatch(sink);
    }

    static void topA() {
        sink += midA(sink);
    }

    static void topB() {
        sink += midB(sink);
    }

    public static void main(String[] arguments) {
        System.out.println("ready");
        for (long end = System.nanoTime() + 120_000_000_000L; System.nanoTime() < end;) {
            topA();
            topB();
            topC();
        }
    }
}
