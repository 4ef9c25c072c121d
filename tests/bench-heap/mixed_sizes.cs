// A dictionary of 400 MB of buffers from 30 bytes to 100 KB, replaced at random, whose usual size drifts.
using System;
using System.Collections.Generic;

var (rng, buffers, watch) = (new Random(1), new Dictionary<int, byte[]>(), new Watch());
long held = 0, checksum = 0;
for (int step = 0, keys = 0; step < 3_000_000; step++)
{
    int largest = 7 + step / 100_000 % 10;
    var buffer = new byte[30 + rng.Next(3 << rng.Next(4, largest))];
    buffer[^1] = (byte)step;
    int key = held < 400 << 20 ? keys++ : rng.Next(keys);
    if (buffers.Remove(key, out byte[] old))
        (held, checksum) = (held - old.Length, checksum + old[^1]);
    if (held < 410 << 20)
        (buffers[key], held) = (buffer, held + buffer.Length);
    if (step % 16 == 0)
        watch.Tick();
}
watch.Report(checksum);
