using System.Collections.Concurrent;
using System.Threading.Channels;
using static Library;

/// <summary>Tasks that finish at once and tasks that wait, channels, locks and the thread pool.</summary>
static class Workers
{
    static readonly AsyncLocal<string> Desk = new();
    static readonly Lock Ledger = new();

    public static async Task RunAsync()
    {
        List<Book> books = Books(Rounds(1500));
        var (returns, done, clerks) = (Channel.CreateBounded<Book>(16), Channel.CreateUnbounded<int>(), new SemaphoreSlim(2));
        var (queue, bag) = (new ConcurrentQueue<Book>(), new ConcurrentBag<int>());
        using var closing = new CancellationTokenSource(TimeSpan.FromMinutes(5));
        Task[] shelvers = [.. Enumerable.Range(0, 3).Select(desk => Task.Run(async () =>
        {
            Desk.Value = $"desk {desk}";
            await foreach (Book book in returns.Reader.ReadAllAsync(closing.Token))
            {
                await clerks.WaitAsync(closing.Token).ConfigureAwait(false);
                await done.Writer.WriteAsync(await Inspect(book) + await Weigh(book));
                clerks.Release();
                lock (Ledger)
                    queue.Enqueue(book);
            }
        }))];
        await foreach (Book book in Arrivals(books))
        {
            using var linked = CancellationTokenSource.CreateLinkedTokenSource(closing.Token);
            await returns.Writer.WriteAsync(book, linked.Token);
        }
        returns.Writer.Complete();
        await Task.WhenAll(shelvers);
        while (queue.TryDequeue(out Book? book) && done.Reader.TryRead(out _))
        {
            var promise = new TaskCompletionSource<int>(TaskCreationOptions.RunContinuationsAsynchronously);
            ThreadPool.QueueUserWorkItem(_ => promise.SetResult(book.Pages));
            Sink = await Task.WhenAll(promise.Task.ContinueWith(it => it.Result), Weigh(book), Task.FromResult(1));
            Sink = await Task.WhenAny(Weigh(book), book.Pages < 40 ? Task.Delay(1) : Task.CompletedTask);
        }
        var (rule, total) = (new ReaderWriterLockSlim(), new Lazy<int>(() => books.Count));
        Parallel.ForEach(books, book =>
        {
            rule.EnterReadLock();
            lock (book)
                bag.Add(total.Value);
            rule.ExitReadLock();
        });
        Parallel.For(0, books.Count, index => bag.TryTake(out _));
        var thread = new Thread(() => Thread.Sleep(1));
        thread.Start();
        thread.Join();
    }

    static async IAsyncEnumerable<Book> Arrivals(List<Book> books)
    {
        foreach (Book book in books)
            yield return await Inspect(book) > 0 ? book : books[0];
    }

    static async ValueTask<int> Inspect(Book book)
    {
        if (book.IsLent)
            await Task.Yield();
        return book.Pages;
    }

    static async Task<int> Weigh(Book book) => book.Genre == Genre.Travel ? await Task.Run(() => (int)book.Mass) : await Inspect(book);
}
