using System.Net.Http.Headers;
using Microsoft.AspNetCore.Mvc;
using Microsoft.Extensions.Caching.Memory;
using Microsoft.Extensions.Options;
using static Library;

public sealed class Rules
{
    public int MaxLoans { get; set; } = 3;
    public string Branch { get; set; } = "";
}

public interface INotice { string Text(Book book); }

public sealed class Overdue(IOptions<Rules> rules) : INotice
{
    public string Text(Book book) => rules.Value.Branch + book.Title;
}

public sealed class Visit : IDisposable
{
    public void Dispose() => Sink = this;
}

public sealed class Catalogue(IMemoryCache cache, ILogger<Catalogue> log, IEnumerable<INotice> notices, Visit visit)
{
    static readonly List<Book> All = Books(200);

    public Book Find(int number)
    {
        log.LogTrace("Finding {Number} in {Visit}", number, visit);
        Book book = cache.GetOrCreate(number % All.Count, entry => All[(int)entry.Key])!;
        if (number % 200 == 0)
            log.LogWarning("Notices: {Notices}", notices.Select(notice => notice.Text(book)));
        return book;
    }

    public static void AddTo(IServiceCollection services, IConfiguration configuration) => services
        .AddMemoryCache().Configure<Rules>(configuration.GetSection("Rules"))
        .AddSingleton<INotice, Overdue>().AddScoped<Visit>().AddTransient<Catalogue>();
}

/// <summary>The generic host: configuration, options, logging and the container.</summary>
static class Hosting
{
    public static async Task RunAsync()
    {
        HostApplicationBuilder builder = Host.CreateApplicationBuilder(["--Rules:Branch=North"]);
        Catalogue.AddTo(builder.Services, builder.Configuration);
        using IHost host = builder.Build();
        await host.StartAsync();
        for (int number = 0; number < Rounds(6000); number++)
        {
            using IServiceScope scope = host.Services.CreateScope();
            Sink = (scope.ServiceProvider.GetRequiredService<Catalogue>().Find(number), builder.Configuration["Rules:Branch"]);
        }
        await host.StopAsync();
    }
}

[ApiController, Route("shelves")]
public sealed class ShelvesController(Catalogue catalogue) : ControllerBase
{
    [HttpGet("{row:int}")]
    public ActionResult<Author[]> Get(int row, [FromQuery] string? sort) => row % 10 == 0 && sort != null ? NotFound() : catalogue.Find(row).Authors;

    [HttpPost]
    public async Task<IActionResult> Post(Author author) => await Task.FromResult(Ok(author with { Born = 0 }));
}

/// <summary>Kestrel on the loopback address, with endpoints and a controller, and <see cref="HttpClient"/>.</summary>
static class Site
{
    public static WebApplicationBuilder Builder() => WebApplication.CreateBuilder(["--contentRoot", AppContext.BaseDirectory]);

    /// <summary>Runs a service until some visitors are done with it.</summary>
    public static void Serve(WebApplication app, int visitors, Func<HttpClient, Task> visit)
    {
        async Task Visit()
        {
            using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false }) { BaseAddress = new(app.Urls.First()) };
            await visit(client);
        }
        Task visits = Task.CompletedTask;
        app.Lifetime.ApplicationStarted.Register(() =>
        {
            visits = Task.WhenAll(Enumerable.Range(0, visitors).Select(_ => Visit()));
            visits.ContinueWith(_ => app.Lifetime.StopApplication());
        });
        app.Run();
        visits.Wait();
    }

    public static void Run()
    {
        WebApplicationBuilder builder = Builder();
        Catalogue.AddTo(builder.Services, builder.Configuration);
        builder.Services.AddControllers();
        WebApplication app = builder.Build();
        app.Use((context, next) =>
        {
            context.Response.Headers.CacheControl = "no-store";
            return next(context);
        });
        app.MapGet("/health", () => "open");
        app.MapGet("/books/{number}", (int number, Catalogue catalogue) => catalogue.Find(number));
        app.MapGet("/search", async (string word, int? limit) => await Task.FromResult(Results.Ok(new { word, limit })));
        app.MapPut("/books", (Book book) => book.Shelf);
        app.MapPost("/books/{number:int}/authors", (int number, Author[] authors) => TypedResults.Created($"/books/{number}", authors[0]));
        app.MapDelete("/books/{key:guid}", (Guid key) => Results.NoContent());
        app.MapControllers();
        Serve(app, 4, Browse);
    }

    static async Task Browse(HttpClient client)
    {
        client.DefaultRequestHeaders.Accept.Add(new MediaTypeWithQualityHeaderValue("application/json"));
        for (int number = 1; number < Rounds(150); number++)
        {
            Book book = (await client.GetFromJsonAsync<Book>($"/books/{number}"))!;
            using var author = new StringContent(System.Text.Json.JsonSerializer.Serialize(book.Authors[0]), null, "application/json");
            using var whole = new StringContent(System.Text.Json.JsonSerializer.Serialize(book), null, "application/json");
            Sink = (await client.GetStringAsync("/health"), await client.GetByteArrayAsync($"/search?word=a{number}&limit=5"));
            Sink = (await client.PutAsync("/books", whole), await client.PostAsync("/shelves", author), await client.GetAsync($"/shelves/{number}?sort=name"));
            if (number % 4 == 0)
                Sink = (await client.PostAsJsonAsync($"/books/{number}/authors", book.Authors), await client.DeleteAsync($"/books/{book.Key}"));
            if (number % 50 == 0)
                Sink = (await client.PutAsJsonAsync("/books", book), await client.GetAsync("/nowhere"));
        }
    }
}
