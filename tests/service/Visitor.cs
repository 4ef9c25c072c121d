// Starts the service that its arguments name, uses all of it, and prints each response without what differs by chance.
#nullable enable
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Http;
using System.Net.WebSockets;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using System.Text;
using System.Text.Json;
using System.Text.RegularExpressions;
using System.Threading.Tasks;

const string Order = """{"id":7,"customer":"a@b.test","placed":"2030-05-06T07:08:09Z","lines":[{"dish":"soup","count":2,"size":1,"price":3.5}]}""";
const string BadOrder = """{"customer":"nobody","lines":[{"dish":"x","count":0}]}""";

using X509Certificate2 certificate = new CertificateRequest("CN=shop", ECDsa.Create(ECCurve.NamedCurves.nistP256), HashAlgorithmName.SHA256)
    .CreateSelfSigned(DateTimeOffset.UtcNow.AddDays(-1), DateTimeOffset.UtcNow.AddDays(1));
File.WriteAllBytes("shop.pfx", certificate.Export(X509ContentType.Pfx));
string[] settings = ["--urls=http://127.0.0.1:0;https://127.0.0.1:0", "--Kestrel:Certificates:Default:Path=shop.pfx"];
using Process server = Process.Start(new ProcessStartInfo(args[0], [.. args[1..], .. settings]) { RedirectStandardOutput = true })!;
var handler = new SocketsHttpHandler { UseProxy = false, AllowAutoRedirect = false };
handler.SslOptions.RemoteCertificateValidationCallback = (_, offered, _, _) => certificate.Equals(offered);
using var client = new HttpClient(handler);
try
{
    (client.BaseAddress, Uri secure) = (await Listening(), await Listening());
    Task<string> log = server.StandardOutput.ReadToEndAsync();
    await MinimalApis();
    await Controllers();
    await Pages();
    await Accounts();
    await Hub();
    await Send(new(HttpMethod.Get, new Uri(secure, "/protocol")));
    await Send(new(HttpMethod.Get, new Uri(secure, "/protocol")) { Version = HttpVersion.Version20 });
    await Reload();
    await Drain();
    // The frames of an exception's stack differ with inlining.
    Console.WriteLine(string.Join('\n', (await log).Split('\n').Where(line => line.StartsWith("fail") || line.Contains("Exception: "))));
}
finally
{
    server.Kill();
}

async Task<Uri> Listening()
{
    while (await server.StandardOutput.ReadLineAsync() is string line)
        if (line.Split("listening on: ") is [_, string address])
            return new(address);
    throw new InvalidOperationException("the service did not start");
}

async Task MinimalApis()
{
    string[] paths =
    [
        "/", "/nowhere", "/health", "/site.css", "/fail", "/deliver/High", "/deliver/H1", "/cached", "/cached", "/limited", "/limited",
        "/visits", "/visits", "/api/orders/3", "/api/orders/300", "/api/search", "/api/portion?count=3", "/api/portion?count=9",
        "/api/portion?count=many", "/api/lines", "/api/events",
    ];
    foreach (string path in paths)
        await Get(path);
    await Get("/api/search?word=%C3%A9&limit=2&sizes=Large&sizes=Small", ("X-Day", "2030-02-03"));
    await Get("/site.css", ("Range", "bytes=2-5"));
    foreach (string body in new[] { Order, BadOrder, "{" })
        await Post("/api/orders", Json(body));
    await Post("/api/form", Form(("id", "4"), ("lines[0].dish", "tart"), ("lines[0].count", "3"), ("lines[0].size", "Large")));
    await Post("/api/upload", new MultipartFormDataContent { { new ByteArrayContent(new byte[200_000]), "file", "menu.bin" }, { new StringContent(Guid.AllBitsSet.ToString()), "key" } });
    foreach (string encoding in new[] { "gzip", "br" })
        await Get("/api/orders/8", ("Accept-Encoding", encoding));
}

async Task Controllers()
{
    foreach (string path in new[] { "/bills/2", "/bills/200", "/bills/two", "/orders/3" })
        await Get(path);
    await Get("/bills/1", ("Accept", "application/xml"));
    foreach (string body in new[] { Order, BadOrder, """{"lines":7}""" })
        await Post("/bills?extras[tea]=Large&extras[jam]=0", Json(body));
    await Post("/bills?extras[tea]=Small", new StringContent("<Order><Lines><Line><Dish>pie</Dish><Count>3</Count><Price>2</Price></Line></Lines></Order>", null, "text/xml"));
    await Post("/bills", new StringContent("soup"));
}

async Task Pages()
{
    static (string, string) Token(string page) => ("__RequestVerificationToken", Regex.Match(page, "CfDJ8[^\"]+").Value);
    var token = Token(await Get("/add"));
    await Post("/add", Form(("Line.Dish", "pie")));
    await Post("/add", Form(token, ("Line.Dish", "p"), ("Line.Count", "lots")));
    await Post("/add", Form(token, ("Line.Dish", "pie"), ("Line.Count", "2"), ("Line.Size", "1")));
    await Get("/add");
    token = Token(await Get("/menu/4?from=2.5"));
    foreach (string count in new[] { "50", "5" })
        await Post("/menu/1", Form(token, ("_handler", "choice"), ("Choice.Dish", "flan"), ("Choice.Count", count)));
}

async Task Accounts()
{
    foreach (string path in new[] { "/till", "/enter/guest", "/till", "/enter/staff", "/till", "/stock" })
        await Get(path);
    JsonElement tokens = JsonElement.Parse(await Get("/token"));
    await Get("/stock", ("Authorization", $"Bearer {tokens.GetProperty("accessToken")}"));
}

// SignalR's client is a package, so this speaks its JSON protocol.
async Task Hub()
{
    using var socket = new ClientWebSocket();
    await socket.ConnectAsync(new UriBuilder(client.BaseAddress!) { Scheme = "ws", Path = "/kitchen" }.Uri, client, default);
    var (buffer, received) = (new byte[1 << 16], new Queue<string>());
    async Task Exchange(int replies, params string[] messages)
    {
        await socket.SendAsync(Encoding.UTF8.GetBytes(string.Concat(messages.Select(message => message + '\x1e'))), WebSocketMessageType.Text, true, default);
        while (received.Count < replies)
        {
            string text = Encoding.UTF8.GetString(buffer, 0, (await socket.ReceiveAsync(buffer, default)).Count);
            foreach (string reply in text.Split('\x1e', StringSplitOptions.RemoveEmptyEntries).Where(reply => reply != """{"type":6}"""))
                received.Enqueue(reply);
        }
        while (received.TryDequeue(out string? reply))
            Console.WriteLine($"hub: {reply}");
    }
    await Exchange(1, """{"protocol":"json","version":1}""");
    await Exchange(2, """{"type":1,"invocationId":"1","target":"Cook","arguments":[{"dish":"stew","count":3,"price":1.5},12]}""");
    await Exchange(4, """{"type":4,"invocationId":"2","target":"Sizes","arguments":[2]}""");
    await Exchange(
        1,
        """{"type":1,"invocationId":"3","target":"Weigh","arguments":[],"streamIds":["s"]}""",
        """{"type":2,"invocationId":"s","item":40}""",
        """{"type":2,"invocationId":"s","item":2}""",
        """{"type":3,"invocationId":"s"}""");
    await Exchange(1, """{"type":1,"invocationId":"4","target":"Burn","arguments":[]}""");
    await socket.CloseAsync(WebSocketCloseStatus.NormalClosure, null, default);
}

async Task Reload()
{
    string original = File.ReadAllText("appsettings.json");
    await Get("/terms");
    File.WriteAllText("appsettings.json", original.Replace("EUR", "CHF"));
    while (!(await client.GetStringAsync("/terms")).Contains("CHF"))
        await Task.Delay(50);
    await Post("/api/orders", Json(Order));
    File.WriteAllText("appsettings.json", original);
}

async Task Drain()
{
    using HttpResponseMessage response = await client.GetAsync("/drain", HttpCompletionOption.ResponseHeadersRead);
    const int Terminate = 15;
    kill(server.Id, Terminate);
    Console.WriteLine(await response.Content.ReadAsStringAsync());
    await server.WaitForExitAsync();
    Console.WriteLine($"exit code {server.ExitCode}");
}

Task<string> Get(string path, params (string Name, string Value)[] headers)
{
    var request = new HttpRequestMessage(HttpMethod.Get, path);
    foreach (var (name, value) in headers)
        request.Headers.Add(name, value);
    return Send(request);
}

Task<string> Post(string path, HttpContent content) => Send(new(HttpMethod.Post, path) { Content = content });

async Task<string> Send(HttpRequestMessage request)
{
    using HttpResponseMessage response = await client.SendAsync(request);
    byte[] bytes = await response.Content.ReadAsByteArrayAsync();
    string body = response.Content.Headers.ContentEncoding.Count > 0 ? Convert.ToHexString(bytes) : Encoding.UTF8.GetString(bytes);
    var headers = response.Headers.Concat(response.Content.Headers).Where(header => header.Key is not ("Date" or "Last-Modified" or "ETag" or "Age"));
    string lines = string.Concat(headers.Select(header => $"{header.Key}: {string.Join(", ", header.Value)}\n"));
    string report = $"{request.Method} {request.RequestUri!.PathAndQuery}: {response.Version} {(int)response.StatusCode}\n{lines}{body}\n";
    // These are protected data, a trace's id, the name of the antiforgery cookie, and the port.
    Console.WriteLine(Regex.Replace(report, @"CfDJ8[\w%+/=-]+|00-\w{32}-\w{16}-00|(?<=Antiforgery\.)[\w-]+|(?<=127\.0\.0\.1:)\d+", "…"));
    return body;
}

static StringContent Json(string text) => new(text, null, "application/json");

static FormUrlEncodedContent Form(params (string Name, string Value)[] fields) => new(fields.Select(field => KeyValuePair.Create(field.Name, field.Value)));

[System.Runtime.InteropServices.DllImport("libc")]
static extern int kill(int process, int signal);
