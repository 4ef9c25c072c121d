// Loads batches of records and keeps one in fifty. Each batch has its own record length, so no batch fits the last one's holes.
using System.Collections.Generic;
using System.Runtime.CompilerServices;

static class Imports
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Import(int length, List<string> kept, Watch watch)
    {
        var records = new string[(128 << 20) / (2 * length + 24)];
        for (int i = 0; i < records.Length; i++)
        {
            records[i] = new string('x', length);
            if (i % 64 == 0)
                watch.Tick();
        }
        for (int i = 0; i < records.Length; i += 50)
            kept.Add(records[i]);
    }

    static void Main()
    {
        var watch = new Watch();
        var kept = new List<string>();
        for (int batch = 0; batch < 24; batch++)
            Import(20 + 4 * batch, kept, watch);
        watch.Report(kept.Count);
    }
}
