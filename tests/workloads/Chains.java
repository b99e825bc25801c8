/** Takes turns between two chains of calls that share no method, for up to two minutes. */
public class Chains {
    static long sink;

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
        }
    }
}
