/** Sleeps at the bottom of a stack that is deeper than a thread dump shows. */
public class Dumped {
    static void descend(int depth) throws InterruptedException {
        if (depth > 0) {
            descend(depth - 1);
            return;
        }
        System.out.println("ready");
        Thread.sleep(600_000);
    }

    public static void main(String[] arguments) throws InterruptedException {
        descend(1500);
    }
}
