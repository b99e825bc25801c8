import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.Random;

/** Writes the same large blocks in every run, and exits with a status of its own. */
public class Chatter {
    public static void main(String[] arguments) throws IOException {
        FileOutputStream output = new FileOutputStream(FileDescriptor.out);
        Random random = new Random(1);
        byte[] block = new byte[1 << 20];
        random.nextBytes(block);
        for (int count = 0; count < 30; count++) {
            block[count] = (byte) random.nextInt();
            output.write(block);
        }
        System.exit(3);
    }
}
