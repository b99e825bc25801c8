import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.concurrent.locks.LockSupport;

/**
 * Puts a thread named "kiln-..." in each state, prints its ThreadInfo objects and then "ready", and
 * sleeps. On Java 21 and later it also has a virtual thread that runs, and as many that sleep as
 * its argument says. It compiles with any version.
 */
public class States {
    static final Object DOOR = new Object();
    static volatile boolean isSpinning;

    static void spin() {
        while (true)
            isSpinning = true;
    }

    static void nap() {
        while (true)
            LockSupport.parkNanos(600_000_000_000L);
    }

    static void enter() {
        synchronized (DOOR) {
            nap();
        }
    }

    static void descend(int depth) {
        if (depth > 0)
            descend(depth - 1);
        while (true)
            LockSupport.park();
    }

    static void await(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state)
            Thread.sleep(1);
    }

    static void start(String name, Runnable task, Thread.State state) throws InterruptedException {
        Thread thread = new Thread(task, name);
        thread.start();
        await(thread, state);
    }

    static Thread startVirtual(Runnable task) throws Exception {
        return (Thread)Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
    }

    public static void main(String[] arguments) throws Exception {
        start("kiln-holder", States::enter, Thread.State.TIMED_WAITING);
        start("kiln-queue-1", States::enter, Thread.State.BLOCKED);
        start("kiln-queue-2", States::enter, Thread.State.BLOCKED);
        start("kiln-deep", () -> descend(10), Thread.State.WAITING);
        if (Runtime.version().feature() >= 21) {
            Thread[] sleepers = new Thread[Integer.parseInt(arguments[0])];
            for (int i = 0; i < sleepers.length; i++)
                sleepers[i] = startVirtual(States::nap);
            for (Thread sleeper : sleepers)
                await(sleeper, Thread.State.TIMED_WAITING);
            startVirtual(States::spin).setName("kiln-virtual");
            while (!isSpinning)
                Thread.sleep(1);
        }
        for (ThreadInfo info : ManagementFactory.getThreadMXBean().dumpAllThreads(true, true))
            System.out.print(info);
        System.out.println("ready");
        nap();
    }
}
