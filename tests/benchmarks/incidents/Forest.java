import com.amazon.randomcutforest.RandomCutForest;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.management.ManagementFactory;

/**
 * Scores sources with Random Cut Forest, one forest each.
 *
 * <p>Reads big-endian doubles: the numbers of sources and of signals, then for each source its
 * number of readings and the readings. Writes a score a reading, then the CPU seconds spent.
 */
public class Forest {
    public static void main(String[] arguments) throws IOException {
        var in = new DataInputStream(new BufferedInputStream(System.in));
        var out = new DataOutputStream(new BufferedOutputStream(System.out));
        var clock = ManagementFactory.getThreadMXBean();
        int sources = (int) in.readDouble(), signals = (int) in.readDouble();
        int shingle = signals == 1 ? 8 : 2;
        long nanoseconds = 0;
        for (int source = 0; source < sources; source++) {
            var readings = new float[(int) in.readDouble()][signals];
            for (var reading : readings) {
                for (int signal = 0; signal < signals; signal++) {
                    reading[signal] = (float) in.readDouble();
                }
            }
            var scores = new double[readings.length];
            var forest = RandomCutForest.builder().numberOfTrees(30).sampleSize(256)
                    .dimensions(signals * shingle).shingleSize(shingle)
                    .internalShinglingEnabled(true).randomSeed(0).build();
            nanoseconds -= clock.getCurrentThreadCpuTime();
            for (int row = 0; row < readings.length; row++) {
                scores[row] = forest.getAnomalyScore(readings[row]);
                forest.update(readings[row]);
            }
            nanoseconds += clock.getCurrentThreadCpuTime();
            for (double score : scores) {
                out.writeDouble(score);
            }
        }
        out.writeDouble(nanoseconds / 1e9);
        out.flush();
    }
}
