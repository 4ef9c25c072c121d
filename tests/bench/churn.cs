// A cache of 200 MB whose entries are read and now and then replaced, amid short-lived garbage.
sealed class Entry(int key)
{
    public readonly string Name = "entry " + key;
    public readonly byte[] Payload = new byte[96];
}

static class Churn
{
    const int Entries = 1_000_000, Steps = 1_000_000, StepsPerReplacement = 64;

    static void Main(string[] args)
    {
        var cache = new Entry[Entries];
        for (int key = 0; key < Entries; key++)
            cache[key] = new Entry(key);
        var rng = new Rng(args);
        int[] keys = rng.NextArray(Steps, r => r.Next(Entries));
        int round = 0;
        Bench.Run(() =>
        {
            long checksum = 0;
            round++;
            for (int step = 0; step < Steps; step++)
            {
                var fresh = new Entry(keys[step]);
                checksum += fresh.Name.Length + cache[keys[step]].Name.Length;
                if ((step + round) % StepsPerReplacement == 0)
                    cache[keys[step]] = fresh;
            }
            return checksum;
        });
    }
}
