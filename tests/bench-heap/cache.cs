// A cache of 1.5 GB of small linked objects, whose entries are replaced at random, with garbage in between.
// An argument gives another size, in megabytes.
static class Cache
{
    static object garbage;

    static void Main(string[] args)
    {
        var rng = new System.Random(1);
        var orders = new Order[((args.Length > 0 ? long.Parse(args[0]) : 1536) << 20) / Order.Bytes];
        for (int i = 0; i < orders.Length; i++)
            orders[i] = Order.Make(i);

        var watch = new Watch();
        long checksum = 0;
        for (long i = 0; i < orders.Length * 3L / 2; i++)
        {
            ref Order slot = ref orders[rng.Next(orders.Length)];
            checksum += slot.Id;
            slot = Order.Make(i);
            garbage = new byte[200];
            if (i % 64 == 0)
                watch.Tick();
        }
        watch.Report(checksum);
    }
}
