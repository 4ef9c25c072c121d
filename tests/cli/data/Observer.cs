// Usage: Observer SCENE COMMAND... Starts Observed.cs by the command, and attaches as .NET's tools do.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.IO;
using System.Linq;
using System.Net.Sockets;
using System.Text;
using System.Threading.Tasks;
using Microsoft.Diagnostics.NETCore.Client;

Process target = null;
DiagnosticsClient client = null;
try
{
    (args[0] switch { "sessions" => Sessions, "endings" => Endings, "abuse" => Abuse, _ => (Action)Port })();
}
finally
{
    target?.Kill();
}

void Sessions()
{
    Start();
    Console.WriteLine($"{File.GetUnixFileMode(Sockets().Single())} {DiagnosticsClient.GetPublishedProcesses().Contains(target.Id)}");
    client.SetEnvironmentVariable("MOOD", "calm");
    Console.WriteLine(client.GetProcessEnvironment()["TMPDIR"] == Environment.GetEnvironmentVariable("TMPDIR"));
    byte[] information = Request(0x04, 0x08, []);
    string texts = Encoding.Unicode.GetString(information[48..]);
    Console.WriteLine($"{BitConverter.ToInt64(information, 24) == target.Id} {texts.Contains("Linux\0")} {texts.Contains("\0observed\0")}");

    EventPipeSession sales = Listen("Acme-Orders", EventLevel.Informational, 1, ("plain", "1"), ("quoted", "a=b;c"));
    Tell("place");
    EventPipeSession all = Listen("Acme-Orders", EventLevel.Verbose, -1);
    Tell("place");
    Finish(sales);
    Tell("place");
    Finish(all);
    Tell("place");

    (string, string) often = ("EventCounterIntervalSec", "0.1");
    Console.WriteLine(First(Listen("Acme-Orders", EventLevel.Error, 0, often), "Name", "queue")["Mean"]);
    Console.WriteLine((double)First(Listen("System.Runtime", EventLevel.Error, 0, often), "Name", "working-set")["Mean"] > 0);
    foreach ((string meter, string instrument) in new[] { ("Acme.Shop", "stock"), ("System.Runtime", "dotnet.process.cpu.count") })
    {
        var session = Listen("System.Diagnostics.Metrics", EventLevel.Informational, 2, ("SessionId", meter), ("Metrics", meter), ("RefreshInterval", "0.1"));
        Dictionary<string, object> fields = First(session, "instrumentName", instrument, "ValuePublished");
        Console.WriteLine(fields.GetValueOrDefault("lastValue") ?? fields["value"]);
    }

    EventPipeSession last = Listen("Acme-Orders", EventLevel.Informational, 2);
    Task<Event[]> events = Task.Run(() => Nettrace.Read(last.EventStream).ToArray());
    Tell("place");
    target.StandardInput.Close();
    Console.WriteLine(string.Join("\n", events.Result.AsEnumerable()));
    Ended();
}

void Endings()
{
    Start();
    target.StandardInput.WriteLine("throw");
    Ended();
    Start();
    Process.Start("sh", ["-c", $"kill {target.Id}"]).WaitForExit();
    Ended();
    foreach (string variable in (string[])["DOTNET_EnableDiagnostics", "DOTNET_EnableDiagnostics_IPC"])
    {
        Start((variable, "0"));
        Console.WriteLine(Sockets().Length);
        target.StandardInput.Close();
        Ended();
    }
}

// The program calls a tool's socket, and does not start until it is told to.
void Port()
{
    string path = Path.GetTempPath() + "tool";
    using var listener = new Socket(AddressFamily.Unix, SocketType.Stream, ProtocolType.Unspecified);
    listener.Bind(new UnixDomainSocketEndPoint(path));
    listener.Listen();
    Launch(("DOTNET_DiagnosticPorts", path));
    using var call = new NetworkStream(listener.Accept(), ownsSocket: true);
    var greeting = new byte[34];
    call.ReadExactly(greeting);
    Console.WriteLine($"{Encoding.ASCII.GetString(greeting, 0, 7)} {BitConverter.ToInt64(greeting, 24) == target.Id}");

    client = new DiagnosticsClient(target.Id);
    EventPipeSession session = Listen("Acme-Orders", EventLevel.Informational, 1);
    call.Write(Header(0x04, 0x01, 20));
    Console.WriteLine(target.StandardOutput.ReadLine());
    Finish(session);
    target.StandardInput.Close();
    Ended();
}

void Abuse()
{
    Start();
    using Socket silent = Connect();
    byte[] start = [1, 0, 0, 0, 1, 0, 0, 0], provider = [1, 0, 0, 0, .. new byte[12], 2, 0, 0, 0, 65, 0, 0, 0, 0, 0, 0, 0];
    byte[] sound = [.. start, .. provider];
    var refusals = new List<byte[]>
    {
        Exchange(new byte[20]),
        Exchange([.. Header(0x02, 0x02, 3)]),
        Request(0x77, 0x01, []),
        Request(0x01, 0x01, []),
        Request(0x02, 0x02, [.. start, 255, 255, 255, 255]),
        Request(0x02, 0x02, [1, 0, 0, 0, 0, 0, 0, 0, .. provider]),
    };
    Console.WriteLine(string.Join(" ", refusals.Select(reply => $"{BitConverter.ToUInt32(reply, 20):x}")));
    Console.WriteLine(Enumerable.Range(0, sound.Length).All(size => Request(0x02, 0x02, sound[..size])[17] == 0xFF));
    var random = new Random(1);
    for (int i = 0; i < 300; i++)
    {
        byte[] request = [.. Header(0x02, (byte)random.Next(1, 8), 20 + sound.Length), .. sound];
        request[random.Next(14, request.Length)] = (byte)random.Next(256);
        using (Socket socket = Connect())
            socket.Send(request.AsSpan(0, i % 2 == 0 ? request.Length : random.Next(request.Length)));
        Request(0x04, 0x00, []);
    }

    // A client that reads nothing loses events, and holds nothing up.
    var provided = new EventPipeProvider("Acme-Orders", EventLevel.Informational, 1);
    EventPipeSession slow = client.StartEventPipeSession(provided, requestRundown: false, circularBufferMB: 1);
    Tell("flood");
    slow.Stop();
    Console.WriteLine(Nettrace.Read(slow.EventStream).Count() is > 500 and < 10_000);

    // One that vanishes ends its session.
    Listen("Acme-Orders", EventLevel.Informational, 1).EventStream.Dispose();
    do
        target.StandardInput.WriteLine("wait");
    while (target.StandardOutput.ReadLine().Contains("True"));
    target.StandardInput.Close();
    Ended();
}

void Launch(params (string Name, string Value)[] variables)
{
    var start = new ProcessStartInfo(args[1], args[2..]) { RedirectStandardInput = true, RedirectStandardOutput = true };
    foreach ((string name, string value) in variables)
        start.Environment[name] = value;
    target = Process.Start(start);
}

void Start(params (string, string)[] variables)
{
    Launch(variables);
    Console.WriteLine(target.StandardOutput.ReadLine());
    client = new DiagnosticsClient(target.Id);
}

void Tell(string order)
{
    target.StandardInput.WriteLine(order);
    Console.WriteLine(target.StandardOutput.ReadLine());
}

void Ended()
{
    target.WaitForExit();
    Console.WriteLine($"ended with {target.ExitCode}, leaving {Sockets().Length}");
}

string[] Sockets() => Directory.GetFiles(Path.GetTempPath(), $"dotnet-diagnostic-{target.Id}-*-socket");

// `dotnet` replies before it tells the sources, but takes the next request only afterwards.
EventPipeSession Listen(string provider, EventLevel level, long keywords, params (string, string)[] arguments)
{
    var session = client.StartEventPipeSession(new EventPipeProvider(provider, level, keywords, arguments.ToDictionary()), requestRundown: false);
    client.GetProcessEnvironment();
    return session;
}

void Finish(EventPipeSession session)
{
    Task<Event[]> events = Task.Run(() => Nettrace.Read(session.EventStream).ToArray());
    session.Stop();
    Console.WriteLine(string.Join("\n", events.Result.AsEnumerable()));
}

Dictionary<string, object> First(EventPipeSession session, string field, string value, string kind = "EventCounters")
{
    Event found = Nettrace.Read(session.EventStream).First(it => it.Name.EndsWith(kind) && value.Equals(it.Fields.GetValueOrDefault(field)));
    Task rest = Task.Run(() => session.EventStream.CopyTo(Stream.Null));
    session.Stop();
    rest.Wait();
    return found.Fields;
}

Socket Connect()
{
    var socket = new Socket(AddressFamily.Unix, SocketType.Stream, ProtocolType.Unspecified);
    socket.Connect(new UnixDomainSocketEndPoint(Sockets().Single()));
    return socket;
}

byte[] Header(byte set, byte command, int size) => [.. "DOTNET_IPC_V1\0"u8, (byte)size, (byte)(size >> 8), set, command, 0, 0];

byte[] Request(byte set, byte command, byte[] payload) => Exchange([.. Header(set, command, 20 + payload.Length), .. payload]);

byte[] Exchange(byte[] request)
{
    using var stream = new NetworkStream(Connect(), ownsSocket: true);
    stream.Write(request);
    var header = new byte[20];
    stream.ReadExactly(header);
    var payload = new byte[BitConverter.ToUInt16(header, 14) - header.Length];
    stream.ReadExactly(payload);
    return [.. header, .. payload];
}
