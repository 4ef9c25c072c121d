using System.Collections.Concurrent;
using System.ComponentModel.DataAnnotations;
using System.Threading.Channels;
using Microsoft.Extensions.Options;

namespace Shop;

public enum Size { Small, Large }

public sealed class Terms
{
    public string Currency { get; set; } = "";
    public Dictionary<string, decimal> Discounts { get; set; } = [];
}

public sealed class Line
{
    [Required, StringLength(12, MinimumLength = 2)] public string Dish { get; set; } = "";
    [Range(1, 20)] public int Count { get; set; }
    public Size? Size { get; set; }
    [DisplayFormat(DataFormatString = "{0:F2}")] public decimal Price { get; set; }
}

public sealed class Order
{
    public int Id { get; set; }
    [EmailAddress, Display(Name = "Your address")] public string? Customer { get; set; }
    public DateTime Placed { get; set; }
    [MinLength(1)] public List<Line> Lines { get; set; } = [];
}

public interface IShelf<TKey, TValue> where TKey : notnull
{
    TValue Get(TKey key, Func<TKey, TValue> make);
}

public sealed class Shelf<TKey, TValue> : IShelf<TKey, TValue> where TKey : notnull
{
    readonly ConcurrentDictionary<TKey, TValue> items = [];

    public TValue Get(TKey key, Func<TKey, TValue> make) => items.GetOrAdd(key, make);
}

public sealed class Orders(IShelf<int, Order> shelf, IOptionsMonitor<Terms> terms)
{
    public Order Find(int id) => shelf.Get(id, Make);

    public string Total(Order order) => $"{order.Lines.Sum(line => line.Price * line.Count)} {terms.CurrentValue.Currency}";

    static Order Make(int id) => new()
    {
        Id = id,
        Customer = $"guest{id}@example.test",
        Placed = new DateTime(2030, 1, 1, 0, 0, 0, DateTimeKind.Utc).AddHours(id),
        Lines = [.. Enumerable.Range(1, id % 9 + 1).Select(n => new Line { Dish = $"<crêpe {n}>", Count = n, Size = (Size)(n % 2), Price = n * 1.25m })],
    };
}

/// <summary>A worker, which answers through a channel.</summary>
public sealed class Courier : BackgroundService
{
    readonly Channel<(string Street, TaskCompletionSource<string> Receipt)> parcels = Channel.CreateBounded<(string, TaskCompletionSource<string>)>(4);

    public async Task<string> Deliver(string street)
    {
        var receipt = new TaskCompletionSource<string>();
        await parcels.Writer.WriteAsync((street, receipt));
        return await receipt.Task;
    }

    protected override async Task ExecuteAsync(CancellationToken stopping)
    {
        await foreach (var (street, receipt) in parcels.Reader.ReadAllAsync(stopping))
            receipt.SetResult($"delivered to {street}");
    }
}
