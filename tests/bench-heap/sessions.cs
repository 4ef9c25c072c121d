// A dictionary of two million sessions by name, in which the oldest makes way for each new one.
using System.Collections.Generic;

static class Sessions
{
    const int Count = 2_000_000;

    static void Main()
    {
        var sessions = new Dictionary<string, Order>();
        for (int i = 0; i < Count; i++)
            sessions[$"session {i}"] = Order.Make(i);

        var watch = new Watch();
        long checksum = 0;
        for (int i = Count; i < 4 * Count; i++)
        {
            sessions.Remove($"session {i - Count}", out Order oldest);
            checksum += oldest.Id;
            sessions[$"session {i}"] = Order.Make(i);
            if (i % 64 == 0)
                watch.Tick();
        }
        watch.Report(checksum);
    }
}
