// As stopwatch.py, under 40 calls of one method.
public class Stopwatch {
    static void watch() {
        long taken = 0;
        long start = System.nanoTime();
        long last = start;
        while (last - start < 100_000_000) {
            long now = System.nanoTime();
            if (now - last >= 2000) {
                taken += now - last;
            }
            last = now;
        }
        System.out.println(100.0 * taken / (last - start - taken + 1));
    }

    static void descend(int levels) throws java.io.IOException {
        if (levels > 0) {
            descend(levels - 1);
            return;
        }
        while (System.in.read() >= 0) {
            watch();
        }
    }

    public static void main(String[] arguments) throws java.io.IOException {
        descend(40);
    }
}
