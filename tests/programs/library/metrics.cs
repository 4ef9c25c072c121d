// Metrics are on unless the project turns them off, and the runtime's own meter is there too.
using System;
using System.Collections.Generic;
using System.Diagnostics.Metrics;

using var meter = new Meter("Shop");
Counter<long> orders = meter.CreateCounter<long>("orders");
Histogram<double> prices = meter.CreateHistogram<double>("prices");
meter.CreateObservableGauge("stock", () => 12L);
Console.WriteLine(orders.Enabled);

var fromRuntime = new SortedSet<string>(StringComparer.Ordinal);
void Record<T>(Instrument instrument, T value, ReadOnlySpan<KeyValuePair<string, object>> tags, object state)
{
    if (instrument.Meter == meter)
        Console.WriteLine($"{instrument.Name} {value} {string.Join(",", tags.ToArray())}");
    else if (instrument.IsObservable)
        fromRuntime.Add(instrument.Name);
}

using var listener = new MeterListener { InstrumentPublished = (instrument, self) => self.EnableMeasurementEvents(instrument) };
listener.SetMeasurementEventCallback<long>(Record);
listener.SetMeasurementEventCallback<double>(Record);
listener.Start();
orders.Add(3, new KeyValuePair<string, object>("shop", "north"));
prices.Record(1.5);
GC.Collect();
listener.RecordObservableInstruments();
Console.WriteLine(orders.Enabled);
Console.WriteLine(string.Join("\n", fromRuntime));
