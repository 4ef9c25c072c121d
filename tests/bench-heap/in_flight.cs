// Two threads each keep 20,000 requests in flight, so that many objects die soon after surviving one collection.
using System.Threading.Tasks;

static class InFlight
{
    static long Serve(Order[] settled, Watch watch)
    {
        var requests = new Order[20_000];
        long checksum = 0;
        for (int i = 0; i < 15_000_000; i++)
        {
            ref Order slot = ref requests[i % requests.Length];
            checksum += slot?.Id ?? settled[i].Id;
            slot = Order.Make(i);
            if (i % 64 == 0)
                watch?.Tick();
        }
        return checksum;
    }

    static void Main()
    {
        var settled = new Order[(300 << 20) / Order.Bytes];
        for (int i = 0; i < settled.Length; i++)
            settled[i] = Order.Make(i % 1000);
        var watch = new Watch();
        Task<long> other = Task.Run(() => Serve(settled, null));
        watch.Report(Serve(settled, watch) + other.Result);
    }
}
