using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Threading;

namespace Cilc;

/// <summary>
/// An EventPipe session. The program's threads put events in its buffer, and the thread of its connection sends them
/// on. A full buffer drops events, so a slow client never holds the program up.
/// </summary>
internal sealed class Session(Subscription[] subscriptions, long capacity)
{
    private const int BlockSize = 60 * 1024, MillisecondsBetweenSends = 100;

    /// <summary>The lock of this list also keeps the sources from hearing of two sessions at once.</summary>
    private static readonly List<Session> running = [];
    private static long lastId;
    private static int unsentCount;

    [ThreadStatic]
    private static int threadId;

    public readonly long Id = Interlocked.Increment(ref lastId);
    public volatile bool IsStopping;
    private volatile bool isStopped;

    /// <summary>The lock of this table guards the fields below it.</summary>
    private readonly Dictionary<object, int> typeNumbers = [];
    private EventBlock descriptions = new();
    private List<EventBlock> blocks = [];
    private long buffered;
    private uint lastEvent;

    public Subscription? SubscriptionTo(string provider) =>
        Array.Find(subscriptions, it => it.Name == provider) ?? Array.Find(subscriptions, it => it.Name == "*");

    /// <summary>Enables the sources, tells the client the session's number, and streams until either side ends it.</summary>
    public void Run(Connection connection)
    {
        var stream = new NettraceStream(connection);
        (DateTime date, long time) = (DateTime.UtcNow, Stopwatch.GetTimestamp());
        Interlocked.Increment(ref unsentCount);
        try
        {
            lock (running)
            {
                running.Add(this);
                Provider.Attach(this);
            }
            connection.Reply(new WireWriter().Int64(Id));
            stream.Begin(date, time);
            while (stream.IsOpen && !isStopped && !connection.AwaitHangUp(MillisecondsBetweenSends))
                SendBuffered(stream);
            Stop(Id);
            stream.End(SendBuffered(stream));
        }
        finally
        {
            Stop(Id);
            Interlocked.Decrement(ref unsentCount);
        }
    }

    /// <summary>Does nothing if there is no such session.</summary>
    public static void Stop(long id)
    {
        lock (running)
        {
            if (running.Find(session => session.Id == id) is not { } session)
                return;
            running.Remove(session);
            session.IsStopping = true;
            Provider.Detach(session);
            session.isStopped = true;
        }
    }

    /// <summary>Gives the clients a whole trace, unless they are too slow to take it.</summary>
    public static void FinishAll()
    {
        const int Patience = 2000, Step = 10;
        if (Volatile.Read(ref unsentCount) == 0)
            return;
        lock (running)
            running.ForEach(session => session.isStopped = true);
        for (int waited = 0; Volatile.Read(ref unsentCount) != 0 && waited < Patience; waited += Step)
            Thread.Sleep(Step);
    }

    public void Write(EventType type, Guid activity, Guid related, ReadOnlySpan<EventProvider.EventData> payload)
    {
        if (threadId == 0)
            threadId = Libc.gettid();
        lock (typeNumbers)
        {
            lastEvent++;
            if (buffered + EventBlock.SizeOf(payload) > capacity)
                return;
            // Taken under the lock, so that the events are in order.
            long now = Stopwatch.GetTimestamp();
            if (!typeNumbers.TryGetValue(type, out int number))
            {
                typeNumbers[type] = number = typeNumbers.Count + 1;
                descriptions.Describe(number, type, now);
            }
            if (blocks is [] or [.., { Contents.Length: >= BlockSize }])
                blocks.Add(new EventBlock());
            EventBlock block = blocks[^1];
            int before = block.Contents.Length;
            block.Add(number, lastEvent, threadId, now, activity, related, payload);
            buffered += block.Contents.Length - before;
        }
    }

    /// <summary>Gives the number of the last event that was sent or dropped.</summary>
    private uint SendBuffered(NettraceStream stream)
    {
        (EventBlock described, List<EventBlock> taken, long size, uint last) = (new EventBlock(), [], 0, 0);
        lock (typeNumbers)
        {
            (described, descriptions) = (descriptions, described);
            (taken, blocks) = (blocks, taken);
            (size, last) = (buffered, lastEvent);
        }
        if (!described.IsEmpty)
            stream.Descriptions(described);
        taken.ForEach(stream.Events);
        lock (typeNumbers)
            buffered -= size;
        return last;
    }
}
