import java.io.*;
import java.nio.charset.StandardCharsets;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.compress.*;
import org.apache.hadoop.mapred.*;
import org.apache.hadoop.util.ReflectionUtils;

/** Copy FROM TO: Hadoop reads each file of FROM, writes it again in TO, and puts its text in TO/NAME.txt. */
public class Copy {
    static final JobConf conf = new JobConf();

    public static void main(String[] folders) throws Exception {
        conf.set("fs.file.impl", RawLocalFileSystem.class.getName());
        conf.setInt("io.seqfile.compress.blocksize", 1500);
        for (File file : new File(folders[0]).listFiles()) {
            Path from = new Path(file.getPath()), to = new Path(folders[1], file.getName());
            try (PrintStream text = new PrintStream(to + ".txt", StandardCharsets.UTF_8)) {
                if (file.getName().endsWith(".seq")) copyRecords(from, file.length(), to, text);
                else copyLines(from, file.length(), to, text);
            }
        }
    }

    static void copyRecords(Path from, long size, Path to, PrintStream text) throws Exception {
        try (SequenceFile.Reader head = new SequenceFile.Reader(conf, SequenceFile.Reader.file(from));
             SequenceFile.Writer out = SequenceFile.createWriter(conf,
                 SequenceFile.Writer.file(to),
                 SequenceFile.Writer.keyClass(head.getKeyClass()),
                 SequenceFile.Writer.valueClass(head.getValueClass()),
                 SequenceFile.Writer.metadata(head.getMetadata()),
                 SequenceFile.Writer.syncInterval(2000),
                 SequenceFile.Writer.compression(head.getCompressionType(), head.getCompressionCodec()))) {
            long step = size / 3 + 1;  // three splits, to try the sync markers
            for (long start = 0; start < size; start += step) {
                var in = new SequenceFileRecordReader<Object, Object>(conf, split(from, start, step));
                Object key = make(head.getKeyClass()), value = make(head.getValueClass());
                while (in.next(key, value)) {
                    out.append(key, value);
                    text.print(key + "\t" + value + "\n");
                }
                in.close();
            }
        }
    }

    static void copyLines(Path from, long size, Path to, PrintStream text) throws Exception {
        CompressionCodec codec = new CompressionCodecFactory(conf).getCodec(from);
        try (LineRecordReader in = new LineRecordReader(conf, split(from, 0, size));
             OutputStream out = codec.createOutputStream(new FileOutputStream(to.toString()))) {
            StringBuilder all = new StringBuilder();
            for (Text line = new Text(); in.next(new LongWritable(), line); ) all.append(line).append("\n");
            text.print(all);
            out.write(all.toString().getBytes(StandardCharsets.UTF_8));  // one long write: blocks of several chunks
        }
    }

    static FileSplit split(Path path, long start, long length) {
        return new FileSplit(path, start, length, new String[0]);
    }

    static Object make(Class<?> kind) {
        return kind == NullWritable.class ? NullWritable.get() : ReflectionUtils.newInstance(kind, conf);
    }
}
