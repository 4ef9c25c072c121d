// Publishes events, a counter and a metric, and does what each line of its input says.
using System;
using System.Diagnostics.Metrics;
using System.Diagnostics.Tracing;
using System.Runtime.InteropServices;

using var meter = new Meter("Acme.Shop");
meter.CreateObservableGauge("stock", () => 12);
using var queue = new PollingCounter("queue", Orders.Log, () => 42);
Orders.Log.Placed(0, "before Main said anything");
Console.WriteLine("ready");
while (Console.ReadLine() is { } order)
{
    switch (order)
    {
        case "place":
            Orders.Log.Placed(1, "thé");
            Orders.Log.Chatter();
            EventSource.SetCurrentThreadActivityId(new Guid(1, 2, 3, new byte[8]));
            Orders.Log.Placed(2, "");
            EventSource.SetCurrentThreadActivityId(Guid.Empty);
            Orders.Log.Restocked(3);
            break;
        case "flood":
            for (int i = 0; i < 20_000; i++)
                Orders.Log.Placed(i, new string('x', 500));
            break;
        case "throw":
            throw new InvalidOperationException();
        case "fault":
            Fault();
            break;
    }
    Console.WriteLine($"enabled: {Orders.Log.IsEnabled()}, told: {Orders.Log.Told}, mood: {Environment.GetEnvironmentVariable("MOOD")}");
}

static void Fault() => strlen(8);

[DllImport("libc")]
static extern nint strlen(nint text);

[EventSource(Name = "Acme-Orders")]
sealed class Orders : EventSource
{
    public static readonly Orders Log = new();
    public string Told;

    public static class Keywords
    {
        public const EventKeywords Sales = (EventKeywords)1, Stock = (EventKeywords)2;
    }

    [Event(1, Keywords = Keywords.Sales)]
    public void Placed(int id, string item) => WriteEvent(1, id, item);

    [Event(2, Level = EventLevel.Verbose, Keywords = Keywords.Sales)]
    public void Chatter() => WriteEvent(2);

    [Event(3, Keywords = Keywords.Stock)]
    public void Restocked(int count) => WriteEvent(3, count);

    protected override void OnEventCommand(EventCommandEventArgs command) => Told = command.Command + string.Concat(command.Arguments);
}
