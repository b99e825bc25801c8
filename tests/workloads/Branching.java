/** Allocates once under each of a given number of different stacks. */
public class Branching {
    static volatile Object kept;

    static void left(int path, int depth) {
        choose(path, depth);
    }

    static void right(int path, int depth) {
        choose(path, depth);
    }

    static void choose(int path, int depth) {
        if (depth == 0)
            kept = new byte[16];
        else if ((path >> (depth - 1) & 1) == 0)
            left(path, depth - 1);
        else
            right(path, depth - 1);
    }

    public static void main(String[] arguments) {
        for (int path = Integer.parseInt(arguments[0]); path > 0; path--)
            choose(path, 20);
    }
}
