using System;
using System.Collections.Generic;
using System.Diagnostics.Tracing;
using System.Threading;

namespace Cilc;

/// <summary>What a client asks of the providers of one name, or of all if that is <c>*</c>.</summary>
internal sealed class Subscription(string name, EventLevel level, long keywords, string arguments)
{
    public readonly string Name = name, Arguments = arguments;
    public readonly EventLevel Level = level;
    public readonly long Keywords = keywords;

    /// <summary>The only events that are wanted, or else the only ones that are not.</summary>
    public uint[] ListedEvents = [];
    public bool WantsListed;

    public bool Wants(EventType type) =>
        (Level == EventLevel.LogAlways || type.Level <= Level)
        && (type.Keywords == 0 || (type.Keywords & Keywords) != 0)
        && ListedEvents.AsSpan().Contains(type.Id) == WantsListed;

    /// <summary>They are written as <c>key=value;key="a;b"</c>. Null if there are none.</summary>
    public Dictionary<string, string?>? ParseArguments()
    {
        if (Arguments == "")
            return null;
        var (pairs, word) = (new Dictionary<string, string?>(), new System.Text.StringBuilder());
        (string? key, bool isQuoted) = (null, false);
        foreach (char character in Arguments + ";")
        {
            if (character == '"')
                isQuoted = !isQuoted;
            else if (isQuoted || character is not ('=' or ';'))
                word.Append(character);
            else
            {
                if (key != null)
                    pairs[key] = word.ToString();
                key = key == null ? word.ToString() : null;
                word.Clear();
            }
        }
        return pairs;
    }
}

/// <summary>One kind of event. Its description is that of nettrace, from the provider's name on.</summary>
internal sealed class EventType(uint id, EventLevel level, long keywords, byte[] description)
{
    public readonly uint Id = id;
    public readonly EventLevel Level = level;
    public readonly long Keywords = keywords;
    public readonly byte[] Description = description;
}

/// <summary>Connects one <see cref="EventSource"/> to the sessions that want its events.</summary>
internal sealed unsafe class Provider(EventProvider owner) : EventProviderImpl
{
    private sealed class Audience(Session session, Subscription subscription)
    {
        public readonly Session Session = session;
        public readonly Subscription Subscription = subscription;
    }

    /// <summary>The lock of this list also guards the sessions, and every provider's fields. No source is called under it.</summary>
    private static readonly List<Provider> all = [];
    private static readonly List<Session> sessions = [];

    /// <summary>Weak, so that a source which nothing uses is finalized, and unregisters.</summary>
    private readonly WeakReference<EventProvider> owner = new(owner);
    private string name = "";

    /// <summary>An event's handle is its position here plus one. Writers read both arrays without the lock.</summary>
    private EventType[] types = [];
    private int typeCount;
    private Audience[] audiences = [];

    public static void Attach(Session session)
    {
        foreach (Provider provider in Change(session, isAttached: true))
            provider.Notify(session, isStarting: true);
    }

    public static void Detach(Session session)
    {
        foreach (Provider provider in Change(session, isAttached: false))
            provider.Notify(session, isStarting: false);
    }

    /// <summary>Gives the providers that the session concerns.</summary>
    private static List<Provider> Change(Session session, bool isAttached)
    {
        lock (all)
        {
            if (isAttached)
                sessions.Add(session);
            else
                sessions.Remove(session);
            List<Provider> concerned = all.FindAll(provider => session.SubscriptionTo(provider.name) != null);
            concerned.ForEach(provider => provider.FindAudiences());
            return concerned;
        }
    }

    public override void Register(Guid id, string name)
    {
        Audience[] waiting;
        lock (all)
        {
            this.name = name;
            all.Add(this);
            FindAudiences();
            waiting = audiences;
        }
        foreach (Audience audience in waiting)
        {
            Notify(audience.Session, isStarting: true);
            // The notice of its end may have overtaken that of its start.
            if (audience.Session.IsStopping)
                Notify(audience.Session, isStarting: false);
        }
    }

    public override void Unregister()
    {
        lock (all)
        {
            all.Remove(this);
            audiences = [];
        }
    }

    /// <summary>The source is enabled for the sum of what they ask.</summary>
    private void FindAudiences()
    {
        Audience[] found = [];
        (EventLevel level, long keywords) = (EventLevel.LogAlways, 0);
        foreach (Session session in sessions)
        {
            if (session.SubscriptionTo(name) is not { } subscription)
                continue;
            bool wantsAnyLevel = subscription.Level == EventLevel.LogAlways || (found.Length != 0 && level == EventLevel.LogAlways);
            level = wantsAnyLevel ? EventLevel.LogAlways : (EventLevel)Math.Max((int)level, (int)subscription.Level);
            keywords |= subscription.Keywords;
            found = [.. found, new Audience(session, subscription)];
        }
        Volatile.Write(ref audiences, found);
        if (found.Length == 0)
            Disable();
        else
            Enable((byte)level, keywords, 0);
    }

    private void Notify(Session session, bool isStarting)
    {
        // The source reads a session's number only for its sign: these are the framework's own three.
        const int Started = 4, OneEnded = -1, AllEnded = 0;
        if (!owner.TryGetTarget(out EventProvider? target))
            return;
        try
        {
            if (isStarting)
                target.OnControllerCommand(ControllerCommand.Update, session.SubscriptionTo(name)?.ParseArguments(), Started);
            else
                target.OnControllerCommand(ControllerCommand.Update, null, IsEnabled() ? OneEnded : AllEnded);
        }
        catch (Exception)
        {
            // A faulty source must not end the process, or keep the others from hearing.
        }
    }

    public override nint DefineEventHandle(uint id, string eventName, long keywords, uint version, uint level, byte* metadata, uint size)
    {
        // Every event of a source has these, which stand for the sessions of ETW.
        const long SessionKeywords = 0xF000_0000_0000;
        var description = new WireWriter();
        description.Terminated(name);
        if (size != 0)
            description.Bytes(new ReadOnlySpan<byte>(metadata, (int)size));
        else
            description.Int32((int)id).Terminated(eventName).Int64(keywords).Int32((int)version).Int32((int)level).Int32(0);
        var type = new EventType(id, (EventLevel)level, keywords & ~SessionKeywords, description.Written.ToArray());
        lock (all)
        {
            if (typeCount == types.Length)
                Volatile.Write(ref types, [.. types, .. new EventType[typeCount + 4]]);
            types[typeCount++] = type;
            return typeCount;
        }
    }

    public override EventProvider.WriteEventErrorCode EventWriteTransfer(
        in EventDescriptor descriptor, nint handle, Guid* activity, Guid* related, int count, EventProvider.EventData* parts)
    {
        // An event that describes itself starts with three parts of metadata for ETW.
        const int SelfDescribingChannel = 11, MetadataParts = 3;
        // The manifest's own events have no handle.
        if (handle == 0)
            return EventProvider.WriteEventErrorCode.NoError;
        var payload = new ReadOnlySpan<EventProvider.EventData>(parts, count);
        if (descriptor.Channel == SelfDescribingChannel && count >= MetadataParts)
            payload = payload[MetadataParts..];
        EventType type = Volatile.Read(ref types)[handle - 1];
        foreach (Audience audience in Volatile.Read(ref audiences))
        {
            if (audience.Subscription.Wants(type))
                audience.Session.Write(type, activity == null ? EventSources.CurrentActivity : *activity, related == null ? default : *related, payload);
        }
        return EventProvider.WriteEventErrorCode.NoError;
    }
}
