// An EventListener hears the program's own events and counters, the runtime's counters, and activities.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Linq;
using System.Threading;

Console.WriteLine($"{Orders.Log.Name} {Orders.Log.Guid} {Orders.Log.IsEnabled()}");
using (var listener = new Listener())
{
    Console.WriteLine(string.Join(" ", listener.Sources.Take(2)));
    listener.EnableEvents(Orders.Log, EventLevel.Informational, Orders.Keywords.Sales);
    Orders.Log.Placed(7, "tea", 1.5);
    Orders.Log.Chatter();
    Orders.Log.Restocked(3);
    EventSource.SetCurrentThreadActivityId(new Guid(1, 2, 3, new byte[8]), out Guid earlier);
    Orders.Log.Placed(8, null, -1);
    EventSource.SetCurrentThreadActivityId(earlier);

    using var loose = new EventSource("Acme-Loose");
    listener.EnableEvents(loose, EventLevel.Verbose);
    loose.Write("Point", new { X = 1, Label = "origin" });

    using var shop = new ActivitySource("Acme.Shop");
    Console.WriteLine(shop.StartActivity("unheard") == null);
    EventSource bridge = EventSource.GetSources().Single(source => source.Name == "Microsoft-Diagnostics-DiagnosticSource");
    listener.EnableEvents(bridge, EventLevel.Informational, (EventKeywords)2, Arguments("FilterAndPayloadSpecs", "[AS]Acme.Shop"));
    shop.StartActivity("checkout").Dispose();

    using var queue = new PollingCounter("queue", Orders.Log, () => 12);
    listener.EnableEvents(Orders.Log, EventLevel.Critical, EventKeywords.None, Arguments("EventCounterIntervalSec", "0.05"));
    Console.WriteLine(listener.Await("queue", value => true));

    GC.Collect();
    EventSource runtime = EventSource.GetSources().Single(source => source.Name == "System.Runtime");
    listener.EnableEvents(runtime, EventLevel.Critical, EventKeywords.None, Arguments("EventCounterIntervalSec", "0.05"));
    foreach (string counter in (string[])["exception-count", "gen-2-gc-count", "alloc-rate", "gc-heap-size", "assembly-count", "gen-2-size"])
        Console.WriteLine($"{counter} {listener.Await(counter, value => value > 0) > 0}");
    // The first round of polling is over once a counter has come twice.
    listener.Counters.TryRemove("assembly-count", out _);
    listener.Await("assembly-count", value => true);
    Console.WriteLine(string.Join(" ", listener.Counters.Keys.Order(StringComparer.Ordinal)));
}
Console.WriteLine(Orders.Log.IsEnabled());

static Dictionary<string, string> Arguments(string key, string value) => new() { [key] = value };

[EventSource(Name = "Acme-Orders")]
sealed class Orders : EventSource
{
    public static readonly Orders Log = new();

    public static class Keywords
    {
        public const EventKeywords Sales = (EventKeywords)1, Stock = (EventKeywords)2;
    }

    [Event(1, Keywords = Keywords.Sales, Message = "{1} was ordered")]
    public void Placed(int id, string item, double price) => WriteEvent(1, id, item, price);

    [Event(2, Level = EventLevel.Verbose, Keywords = Keywords.Sales)]
    public void Chatter() => WriteEvent(2);

    [Event(3, Keywords = Keywords.Stock)]
    public void Restocked(int count) => WriteEvent(3, count);
}

sealed class Listener : EventListener
{
    public readonly ConcurrentQueue<string> Sources = [];
    public readonly ConcurrentDictionary<string, double> Counters = [];

    /// <summary>Gives the counters something to count until one has such a value.</summary>
    public double Await(string counter, Func<double, bool> isWanted)
    {
        double value;
        while (!Counters.TryGetValue(counter, out value) || !isWanted(value))
        {
            try { throw new InvalidOperationException(); }
            catch (InvalidOperationException) { GC.Collect(); }
            Thread.Sleep(10);
        }
        return value;
    }

    protected override void OnEventSourceCreated(EventSource source) => Sources.Enqueue(source.Name);

    protected override void OnEventWritten(EventWrittenEventArgs written)
    {
        if (written.EventName == "EventCounters" && written.Payload[0] is IDictionary<string, object> counter)
            Counters[(string)counter["Name"]] = (double)(counter.TryGetValue("Mean", out object mean) ? mean : counter["Increment"]);
        else if (written.EventName.StartsWith("Activity"))
            Console.WriteLine($"{written.EventName} {written.Payload[0]} {written.Payload[1]}");
        else if (written.EventSource.Name.StartsWith("Acme"))
            Console.WriteLine($"{written.EventName} {written.Message} {written.ActivityId} {string.Join(" ", written.PayloadNames.Zip(written.Payload))}");
    }
}
