// Answers an opconform export with a float32 LRN. It needs Java 17 and Gson.
//
//     java -cp /usr/share/java/gson.jar Lrn.java DIR            starts afresh
//     java -cp /usr/share/java/gson.jar Lrn.java DIR --resume   goes on after a crash

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

public class Lrn {
    static final Gson GSON = new Gson();

    record Tensor(String dtype, long[] shape, ByteBuffer data) {}

    /** The kernel. Put yours here. */
    static Tensor lrn(Tensor input, long radius, float bias, float alpha, float beta) {
        if (input.dtype.equals("F16") || input.dtype.equals("BF16")) {
            throw new UnsupportedOperationException("only float32 is implemented");
        }
        if (!input.dtype.equals("F32") || input.shape.length != 4 || radius < 0 || radius >= Integer.MAX_VALUE) {
            throw new IllegalArgumentException("invalid dtype, rank or depth_radius");
        }
        var x = input.data.asFloatBuffer();
        var y = ByteBuffer.allocate(4 * x.limit()).order(ByteOrder.LITTLE_ENDIAN);
        int depth = (int) input.shape[3];
        for (int i = 0; i < x.limit(); i++) {
            int channel = i % depth;
            long first = Math.max(0, channel - radius), last = Math.min(depth - 1, channel + radius);
            double energy = 0;
            for (long neighbour = first; neighbour <= last; neighbour++) {
                double value = x.get(i - channel + (int) neighbour);
                energy += value * value;
            }
            y.putFloat(4 * i, (float) (x.get(i) * Math.pow(bias + alpha * energy, -beta)));
        }
        return new Tensor("F32", input.shape, y);
    }

    public static void main(String[] arguments) throws IOException {
        Path root = Path.of(arguments[0]);
        if (!List.of(arguments).contains("--resume")) {
            deleteAnswers(root); // they may come from an earlier version of the kernel
        }
        writeJson(root.resolve("backend.json"), Map.of("name", "java-lrn", "version", "1.0", "ops", List.of("lrn")));
        for (JsonElement element : readJson(root.resolve("export.json")).getAsJsonArray("cases")) {
            JsonObject entry = element.getAsJsonObject();
            if (entry.get("op").getAsString().equals("lrn") && !entry.get("optional").getAsBoolean()) {
                Path folder = root.resolve(entry.get("id").getAsString());
                for (JsonElement call : readJson(folder.resolve("case.json")).getAsJsonArray("calls")) {
                    answer(folder, call.getAsJsonObject());
                }
            }
        }
    }

    static void answer(Path folder, JsonObject call) throws IOException {
        Path outputs = folder.resolve(call.get("outputs").getAsString());
        Path status = folder.resolve(call.get("status").getAsString());
        if (Files.exists(outputs) || Files.exists(status)) {
            return;
        }
        Tensor input = readTensor(folder.resolve(call.get("inputs").getAsString()), "input");
        JsonObject attrs = call.getAsJsonObject("attrs");
        if (attrs.size() < 4) { // only at level `defaults`
            writeJson(status, Map.of("status", "unsupported", "message", "every attribute must be given"));
            return;
        }
        // Gson also reads numbers from strings such as "NaN" and "Infinity".
        float bias = (float) attrs.get("bias").getAsDouble();
        float alpha = (float) attrs.get("alpha").getAsDouble();
        float beta = (float) attrs.get("beta").getAsDouble();

        // If the process dies in the kernel, this file stays, and --resume goes on to the next call.
        writeJson(status, Map.of("status", "crashed", "message", "the JVM ended during this call"));
        try {
            long radius = attrs.get("depth_radius").getAsBigDecimal().longValueExact(); // refuses a fraction
            Tensor output = lrn(input, radius, bias, alpha, beta);
            Files.delete(status);
            writeTensor(outputs, "output", output);
        } catch (UnsupportedOperationException error) {
            writeJson(status, Map.of("status", "unsupported", "message", error.getMessage()));
        } catch (RuntimeException error) {
            writeJson(status, Map.of("status", "refused", "message", error.toString()));
        }
    }

    static void deleteAnswers(Path root) throws IOException {
        readJson(root.resolve("export.json")); // nothing is deleted unless this is an export
        try (var paths = Files.walk(root)) {
            for (Path path : paths.filter(each -> each.getFileName().toString().startsWith("answer-")).toList()) {
                Files.delete(path);
            }
        }
    }

    static JsonObject readJson(Path path) throws IOException {
        return JsonParser.parseString(Files.readString(path)).getAsJsonObject();
    }

    static void writeJson(Path path, Map<String, Object> content) throws IOException {
        Files.writeString(path, GSON.toJson(content));
    }

    // A safetensors file is the length of a JSON header in 8 bytes, the header, then the data. All is little-endian.

    static Tensor readTensor(Path path, String name) throws IOException {
        var file = ByteBuffer.wrap(Files.readAllBytes(path)).order(ByteOrder.LITTLE_ENDIAN);
        int length = (int) file.getLong();
        String header = new String(file.array(), 8, length, StandardCharsets.UTF_8);
        JsonObject entry = JsonParser.parseString(header).getAsJsonObject().getAsJsonObject(name);
        int[] offsets = GSON.fromJson(entry.get("data_offsets"), int[].class);
        var data = file.slice(8 + length + offsets[0], offsets[1] - offsets[0]).order(ByteOrder.LITTLE_ENDIAN);
        return new Tensor(entry.get("dtype").getAsString(), GSON.fromJson(entry.get("shape"), long[].class), data);
    }

    static void writeTensor(Path path, String name, Tensor tensor) throws IOException {
        int size = tensor.data.limit();
        var entry = Map.of("dtype", tensor.dtype, "shape", tensor.shape, "data_offsets", List.of(0, size));
        byte[] header = GSON.toJson(Map.of(name, entry)).getBytes(StandardCharsets.UTF_8);
        var file = ByteBuffer.allocate(8 + header.length + size).order(ByteOrder.LITTLE_ENDIAN);
        Files.write(path, file.putLong(header.length).put(header).put(tensor.data).array());
    }
}
