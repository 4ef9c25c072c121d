using System;

namespace Cilc;

/// <summary>The results with which a request is refused.</summary>
internal enum Refusal : uint
{
    BadEncoding = 0x80131384,
    UnknownCommand = 0x80131385,
    UnknownMagic = 0x80131386,
    NotSupported = 0x80131515,
    InvalidArgument = 0x80070057,
}

/// <summary>A client's socket, which carries one request of the diagnostics protocol and its answer.</summary>
internal sealed unsafe class Connection(int socket) : IDisposable
{
    private const int HeaderSize = 20, SizeOffset = 14, CommandOffset = 16;
    private const int ServerCommands = 0xFF, Success = 0x00, Failure = 0xFF;
    public const int LargestPayload = ushort.MaxValue - HeaderSize;

    private static ReadOnlySpan<byte> Magic => "DOTNET_IPC_V1\0"u8;

    /// <summary>Gives the payload, or null if the request is cut short or has been refused.</summary>
    /// <param name="command">Its set in the high byte, and its number within that in the low one.</param>
    public WireReader? ReceiveRequest(out int command)
    {
        command = 0;
        if (Receive(HeaderSize) is not { } header)
            return null;
        int size = header[SizeOffset] | header[SizeOffset + 1] << 8;
        if (!header.AsSpan().StartsWith(Magic))
            Refuse(Refusal.UnknownMagic);
        else if (size < HeaderSize)
            Refuse(Refusal.BadEncoding);
        else if (Receive(size - HeaderSize) is { } payload)
        {
            command = header[CommandOffset] << 8 | header[CommandOffset + 1];
            return new WireReader(payload);
        }
        return null;
    }

    public void Reply(WireWriter payload) => Answer(Success, payload);

    public void Refuse(Refusal reason) => Answer(Failure, new WireWriter().Int32((int)reason));

    private void Answer(int outcome, WireWriter payload) => Send(
        new WireWriter().Bytes(Magic).Int16(HeaderSize + payload.Length).Byte(ServerCommands).Byte(outcome).Int16(0).Bytes(payload.Written).Written);

    public bool Send(ReadOnlySpan<byte> bytes)
    {
        fixed (byte* start = bytes)
            return cilc_port_send(socket, start, bytes.Length);
    }

    private byte[]? Receive(int size)
    {
        var bytes = new byte[size];
        fixed (byte* start = bytes)
            return cilc_port_receive(socket, start, size) ? bytes : null;
    }

    public bool AwaitHangUp(int milliseconds) => cilc_port_wait(socket, orInput: false, milliseconds);

    public void AwaitInput()
    {
        while (!cilc_port_wait(socket, orInput: true, -1)) { }
    }

    public void Dispose() => cilc_port_close(socket);

    [RuntimeImport("cilc_port_send")]
    private static extern bool cilc_port_send(int socket, byte* bytes, nint size);

    [RuntimeImport("cilc_port_receive")]
    private static extern bool cilc_port_receive(int socket, byte* bytes, nint size);

    [RuntimeImport("cilc_port_wait")]
    private static extern bool cilc_port_wait(int socket, bool orInput, int milliseconds);

    [RuntimeImport("cilc_port_close")]
    private static extern void cilc_port_close(int socket);
}
