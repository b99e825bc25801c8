import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.regex.Pattern;

/** Checks and sums order lines. It divides its own CPU time, three to one, between the two. */
public final class Orders {
    private static final long MILLISECOND = 1_000_000;
    private static final int BATCHES = 25;
    private static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();

    /** Each ".*" matches commas too, so a line with no ";" is divided in every possible way. */
    private static final Pattern FOUR_FIELDS = Pattern.compile(".*,.*,.*,.*;");
    private static final String LINE = "17,kiln,2,40,blue,1,0,9,eu,3,a,b";

    /** Results go here so that the compiler cannot drop the work. */
    private static volatile long sink;

    private static boolean validate(String line) {
        return FOUR_FIELDS.matcher(line).matches();
    }

    private static long checksum(String line) {
        long sum = 0;
        for (int index = 0; index < 2000; index++) {
            sum = sum * 31 + line.charAt(index % line.length());
        }
        return sum;
    }

    private static void process(boolean validating) {
        for (int line = 0; line < 20; line++) {
            if (validating) {
                sink = validate(LINE) ? 1 : 0;
            } else {
                sink = checksum(LINE);
            }
        }
    }

    private static void processFor(long milliseconds, boolean validating) {
        long end = CLOCK.getCurrentThreadCpuTime() + milliseconds * MILLISECOND;
        while (CLOCK.getCurrentThreadCpuTime() < end) {
            process(validating);
        }
    }

    public static void main(String[] arguments) {
        for (int batch = 0; batch < BATCHES; batch++) {
            processFor(75, true);
            processFor(25, false);
        }
    }
}
