using System.Threading.Channels;
using Microsoft.AspNetCore.SignalR;

namespace Shop;

public interface IWaiter
{
    Task Ready(Line line, int table);
}

/// <summary>A typed hub, with streams both ways.</summary>
public sealed class Kitchen(Orders orders) : Hub<IWaiter>
{
    public async Task<decimal> Cook(Line line, int table)
    {
        await Groups.AddToGroupAsync(Context.ConnectionId, "waiters");
        await Clients.Group("waiters").Ready(line, table);
        return line.Price * line.Count;
    }

    public IAsyncEnumerable<Size?> Sizes(int id) => orders.Find(id).Lines.Select(line => line.Size).ToAsyncEnumerable();

    public async Task<long> Weigh(ChannelReader<long> portions) => await portions.ReadAllAsync().SumAsync();

    public void Burn() => throw new HubException("burnt");
}
