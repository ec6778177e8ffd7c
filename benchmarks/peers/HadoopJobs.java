// Hadoop's own engine in its local mode: HadoopJobs INPUT OUTPUT SCRATCH CORES NAME.
import java.io.File;
import java.io.IOException;
import java.util.StringTokenizer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.compress.SnappyCodec;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat;
import org.apache.hadoop.mapreduce.lib.input.SequenceFileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.output.SequenceFileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.LongSumReducer;

public class HadoopJobs {
    static final LongWritable ONE = new LongWritable(1);

    public static class Words extends Mapper<LongWritable, Text, Text, LongWritable> {
        final Text word = new Text();

        protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
            for (StringTokenizer words = new StringTokenizer(line.toString()); words.hasMoreTokens(); ) {
                word.set(words.nextToken());
                context.write(word, ONE);
            }
        }
    }

    public static class Keys extends Mapper<Text, Text, Text, LongWritable> {
        protected void map(Text key, Text value, Context context) throws IOException, InterruptedException {
            context.write(key, ONE);
        }
    }

    public static class Lines extends Mapper<LongWritable, Text, Text, NullWritable> {
        protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
            context.write(line, NullWritable.get());
        }
    }

    static void count(Job job, Class<? extends Mapper> mapper) {
        job.setMapperClass(mapper);
        job.setCombinerClass(LongSumReducer.class);
        job.setReducerClass(LongSumReducer.class);
        job.setOutputValueClass(LongWritable.class);
    }

    public static void main(String[] args) throws Exception {
        int cores = Integer.parseInt(args[3]);
        Configuration settings = new Configuration();
        settings.set("hadoop.tmp.dir", args[2]);
        settings.set("mapreduce.jobtracker.staging.root.dir", args[2]);
        settings.setInt("mapreduce.local.map.tasks.maximum", cores);
        settings.setInt("mapreduce.task.io.sort.mb", 256);
        settings.setInt("mapreduce.task.io.sort.factor", 100);
        settings.setInt("mapreduce.client.completion.pollinterval", 20);
        settings.setInt("mapreduce.client.progressmonitor.pollinterval", 20);
        settings.setInt("io.file.buffer.size", 128 << 10);
        Job job = Job.getInstance(settings);
        FileInputFormat.addInputPath(job, new Path(args[0]));
        FileInputFormat.setMinInputSplitSize(job, new File(args[0]).length() / cores + 1); // one split a core
        FileOutputFormat.setOutputPath(job, new Path(args[1]));
        job.setOutputKeyClass(Text.class);
        switch (args[4]) {
            case "wordcount" -> count(job, Words.class);
            case "sort" -> {
                job.setMapperClass(Lines.class);
                job.setOutputValueClass(NullWritable.class);
            }
            case "sequence-in" -> {
                job.setInputFormatClass(SequenceFileInputFormat.class);
                count(job, Keys.class);
            }
            case "sequence-out" -> {
                job.setInputFormatClass(KeyValueTextInputFormat.class);
                job.setOutputFormatClass(SequenceFileOutputFormat.class);
                job.setOutputValueClass(Text.class);
                job.setNumReduceTasks(0);
                FileOutputFormat.setOutputCompressorClass(job, SnappyCodec.class);
                SequenceFileOutputFormat.setOutputCompressionType(job, SequenceFile.CompressionType.BLOCK);
            }
            default -> throw new IllegalArgumentException(args[4]);
        }
        System.exit(job.waitForCompletion(false) ? 0 : 1);
    }
}
