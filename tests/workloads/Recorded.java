/** Allocates below a lambda, whose hidden frame makes jfr print cut a stack with no sign of it. */
public class Recorded {
    static volatile Object kept;

    static void mix() {
        for (int i = 0; i < 20; i++)
            kept = new byte[4 << 20];
    }

    static void descend(int depth, Runnable work) {
        if (depth > 0)
            descend(depth - 1, work);
        else
            work.run();
    }

    public static void main(String[] arguments) {
        descend(5, () -> mix());
    }
}
