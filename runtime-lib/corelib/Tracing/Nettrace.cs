using System;
using System.Diagnostics;
using System.Diagnostics.Tracing;

namespace Cilc;

/// <summary>
/// Events, or descriptions of them, in the order of time. Each has a header that holds only what differs from the one
/// before it in the block.
/// </summary>
internal sealed unsafe class EventBlock
{
    [Flags]
    private enum Has { Type = 1, Sequence = 2, Thread = 4, Activity = 16, Related = 32, Order = 64, Size = 128 }

    private const int HeaderSize = 20, CompressedHeaders = 1, FirstTimeOffset = 4, LastTimeOffset = 12;

    public readonly WireWriter Contents = new WireWriter().Int16(HeaderSize).Int16(CompressedHeaders).Int64(0).Int64(0);

    private uint sequence;
    private long time;
    private Guid activity, related;

    public bool IsEmpty => Contents.Length == HeaderSize;

    /// <summary>Gives an event type the number by which later events name it.</summary>
    public void Describe(int number, EventType type, long now)
    {
        Contents.Byte((int)(Has.Order | Has.Size));
        Advance(now);
        Contents.Varint((ulong)(sizeof(int) + type.Description.Length)).Int32(number).Bytes(type.Description);
    }

    /// <summary>A session numbers its events in one sequence, as if one thread had captured them all.</summary>
    public void Add(int type, uint number, int thread, long now, Guid activity, Guid related, ReadOnlySpan<EventProvider.EventData> payload)
    {
        Has has = Has.Type | Has.Thread | Has.Order | Has.Size;
        has |= IsEmpty || number != sequence + 1 ? Has.Sequence : 0;
        has |= activity != this.activity ? Has.Activity : 0;
        has |= related != this.related ? Has.Related : 0;
        Contents.Byte((int)has).Varint((ulong)type);
        if (has.HasFlag(Has.Sequence))
            Contents.Varint(number - sequence - 1).Varint((ulong)NettraceStream.CapturingThread).Varint(0);
        Contents.Varint((ulong)thread);
        Advance(now);
        if (has.HasFlag(Has.Activity))
            Contents.Guid(activity);
        if (has.HasFlag(Has.Related))
            Contents.Guid(related);
        (sequence, this.activity, this.related) = (number, activity, related);

        Contents.Varint((ulong)SizeOf(payload));
        foreach (EventProvider.EventData part in payload)
            Contents.Bytes(new ReadOnlySpan<byte>((void*)part.Ptr, (int)part.Size));
    }

    public static long SizeOf(ReadOnlySpan<EventProvider.EventData> payload)
    {
        long size = 0;
        foreach (EventProvider.EventData part in payload)
            size += part.Size;
        return size;
    }

    private void Advance(long now)
    {
        Contents.Varint((ulong)(now - time));
        if (time == 0)
            BitConverter.TryWriteBytes(Contents.Written[FirstTimeOffset..], now);
        BitConverter.TryWriteBytes(Contents.Written[LastTimeOffset..], now);
        time = now;
    }
}

/// <summary>Sends a trace in the nettrace format, version 4: a header, typed objects, and an end.</summary>
internal sealed class NettraceStream(Connection connection)
{
    private const int NullTag = 1, BeginTag = 5, EndTag = 6;

    private long sent;

    public static int CapturingThread => Environment.ProcessId;

    /// <summary>False once the client has gone. Nothing more is sent then.</summary>
    public bool IsOpen { get; private set; } = true;

    public void Begin(DateTime date, long time)
    {
        const int NanosecondsPerSample = 1_000_000;
        WireWriter trace = new WireWriter().Bytes("Nettrace"u8);
        Name(trace, "!FastSerialization.1"u8);
        BeginObject(trace, "Trace"u8, version: 4);
        trace.Int16(date.Year).Int16(date.Month).Int16((int)date.DayOfWeek).Int16(date.Day);
        trace.Int16(date.Hour).Int16(date.Minute).Int16(date.Second).Int16(date.Millisecond);
        trace.Int64(time).Int64(Stopwatch.Frequency).Int32(nint.Size);
        trace.Int32(Environment.ProcessId).Int32(Environment.ProcessorCount).Int32(NanosecondsPerSample);
        Send(trace.Byte(EndTag).Written);
    }

    public void Descriptions(EventBlock block) => Block("MetadataBlock"u8, block.Contents.Written);

    public void Events(EventBlock block) => Block("EventBlock"u8, block.Contents.Written);

    /// <summary>The number of the last event tells the reader of any that were dropped at the end.</summary>
    public void End(uint lastEvent)
    {
        Block("SPBlock"u8, new WireWriter().Int64(Stopwatch.GetTimestamp()).Int32(1).Int64(CapturingThread).Int32((int)lastEvent).Written);
        Send([NullTag]);
    }

    private void Block(ReadOnlySpan<byte> type, ReadOnlySpan<byte> contents)
    {
        var block = new WireWriter();
        BeginObject(block, type, version: 2);
        block.Int32(contents.Length);
        while ((sent + block.Length) % 4 != 0)
            block.Byte(0);
        Send(block.Bytes(contents).Byte(EndTag).Written);
    }

    /// <summary>An object starts with its type, which is an object of no type.</summary>
    private static void BeginObject(WireWriter writer, ReadOnlySpan<byte> type, int version) =>
        Name(writer.Byte(BeginTag).Byte(BeginTag).Byte(NullTag).Int32(version).Int32(version), type).Byte(EndTag);

    private static WireWriter Name(WireWriter writer, ReadOnlySpan<byte> name) => writer.Int32(name.Length).Bytes(name);

    private void Send(ReadOnlySpan<byte> bytes)
    {
        IsOpen = IsOpen && connection.Send(bytes);
        sent += bytes.Length;
    }
}
