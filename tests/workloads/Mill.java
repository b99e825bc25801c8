import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.security.MessageDigest;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongUnaryOperator;

/**
 * Goes through each kind of frame that HotSpot has, for the milliseconds given or until there is
 * something to read on standard input. From `turn` on, the name of a method is that of its only
 * caller and one more word, so a stack shows by itself whether it is possible. Two more threads
 * wait, in Java and in a read.
 */
public class Mill {
    static long sink;
    static int phase;
    static final Object[] from = new Object[4096], to = new Object[4096];
    static final byte[] bytes = new byte[4096];
    static final LongUnaryOperator[] steps = {x -> x + 1, x -> x + 2, x -> x + 3, x -> x + 4};
    static final RuntimeException jam = new RuntimeException();
    static MessageDigest digest;
    static MethodHandle handle;

    static long turn_tiny_a_b(long seed) {
        return seed * 31 + 1;
    }

    static long turn_tiny_a(long seed) {
        return turn_tiny_a_b(seed) + 1;
    }

    // Most of its time is in prologues and epilogues.
    static void turn_tiny() {
        for (int i = 0; i < 3000; i++)
            sink = turn_tiny_a(sink);
    }

    static long turn_many_a_b(long a, long b, long c, long d, long e, long f, long g, double h) {
        return a + b + c + d + e + f + g + (long)h;
    }

    static long turn_many_a(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
        return turn_many_a_b(i, h, g, f, e, d, c, a + b) + 1;
    }

    // Some arguments are passed on the stack.
    static void turn_many() {
        for (int i = 0; i < 1000; i++)
            sink = turn_many_a(sink, i, 2, 3, 4, 5, 6, 7, 8);
    }

    static void turn_dispatch() {
        for (int i = 0; i < 2000; i++)
            sink = steps[i & 3].applyAsLong(sink);
    }

    static void turn_throw_a_b() {
        throw jam;
    }

    static void turn_throw_a() {
        turn_throw_a_b();
        sink++;
    }

    static void turn_throw() {
        for (int i = 0; i < 10; i++) {
            try {
                turn_throw_a();
            } catch (RuntimeException caught) {
                sink++;
            }
        }
    }

    static void turn_copy() {
        for (int i = 0; i < 10; i++)
            System.arraycopy(from, i, to, 0, 4000);
    }

    static void turn_digest() {
        digest.update(bytes);
        sink += (long)Math.pow(Math.sin(sink), 1.5);
    }

    static void turn_allocate() {
        for (int i = 0; i < 100; i++)
            from[i * 40] = new long[i * 4];
    }

    static void turn_native() {
        for (int i = 0; i < 50; i++)
            sink += Runtime.getRuntime().maxMemory() + System.nanoTime();
    }

    static synchronized long turn_handle_a(long seed) {
        return seed + 1;
    }

    static void turn_handle() throws Throwable {
        for (int i = 0; i < 500; i++)
            sink = (long)handle.invokeExact(sink);
    }

    // Each new phase takes a branch that was compiled as never taken.
    static void turn_surprise() {
        for (int i = 0; i < 500; i++)
            sink += phase == 3 ? i : phase == 6 ? -i : phase == 9 ? i * i : 1;
    }

    static void turn() throws Throwable {
        turn_tiny();
        turn_many();
        turn_dispatch();
        turn_throw();
        turn_copy();
        turn_digest();
        turn_allocate();
        turn_native();
        turn_handle();
        turn_surprise();
    }

    static void rest() {
        while (true)
            LockSupport.park();
    }

    static void listen() {
        try {
            var pipe = java.nio.channels.Pipe.open();
            pipe.source().read(java.nio.ByteBuffer.allocate(1));
        } catch (java.io.IOException failure) {
            throw new IllegalStateException(failure);
        }
    }

    static void start(Runnable work, String name) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
    }

    public static void main(String[] arguments) throws Throwable {
        digest = MessageDigest.getInstance("SHA-256");
        handle = MethodHandles.lookup().findStatic(Mill.class, "turn_handle_a",
                                                   MethodType.methodType(long.class, long.class));
        start(Mill::rest, "a-thread-that-only-rests");
        start(Mill::listen, "listens-\u00e9\u4e16\ud83d\ude00");
        Thread.currentThread().setName("the-miller-with-a-long-name");
        System.out.println("ready");
        long start = System.nanoTime(), length = Long.parseLong(arguments[0]) * 1_000_000;
        for (long time = 0; time < length && System.in.available() == 0;) {
            for (int count = 0; count < 20; count++)
                turn();
            time = System.nanoTime() - start;
            phase = (int)(time / 100_000_000);
        }
    }
}
