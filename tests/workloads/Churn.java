// Defines classes, runs each until it is compiled and drops it, so that the JVM reuses their code's
// addresses. Each is a copy of this one with its method `grind00` renamed: those named oatNNNN
// are called only by runOat, and ryeNNNN by runRye. Argument: milliseconds.
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.Random;

public class Churn {
    public static int grind00(int count) {
        int sum = 0;
        for (int index = 0; index < count; index++)
            sum = sum * 31 + index;
        return sum;
    }

    static void runOat(Method work) throws Exception {
        work.invoke(null, 200000);
    }

    static void runRye(Method work) throws Exception {
        work.invoke(null, 200000);
    }

    public static void main(String[] arguments) throws Exception {
        String original = new String(Churn.class.getResourceAsStream("Churn.class").readAllBytes(),
                                     StandardCharsets.ISO_8859_1);
        Random random = new Random(1);
        System.out.println("ready");
        long end = System.currentTimeMillis() + Long.parseLong(arguments[0]);
        for (int round = 1000; System.currentTimeMillis() < end; round++) {
            boolean isOat = random.nextBoolean();
            String name = (isOat ? "oat" : "rye") + (1000 + round % 9000);
            byte[] copy = original.replace("grind".concat("00"), name).getBytes(StandardCharsets.ISO_8859_1);
            Method work = MethodHandles.lookup().defineHiddenClass(copy, true).lookupClass()
                              .getMethod(name, int.class);
            // Most live for less time than there is between two of the JVM's maps.
            long life = round % 40 == 0 ? 1000 : 10 + random.nextInt(40);
            for (long last = System.currentTimeMillis() + life; System.currentTimeMillis() < last;) {
                if (isOat)
                    runOat(work);
                else
                    runRye(work);
            }
            work = null;
            System.gc();
        }
    }
}
