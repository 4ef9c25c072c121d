using System.ComponentModel.DataAnnotations;
using System.Security.Claims;
using System.Threading.Channels;
using Microsoft.AspNetCore.Authentication;
using Microsoft.AspNetCore.Http.HttpResults;
using Microsoft.AspNetCore.Mvc;
using Microsoft.AspNetCore.RateLimiting;
using static Library;

public sealed record Reservation([Required, EmailAddress] string Reader, [Range(1, 9)] int Copies, Genre? Genre);

public sealed record Paging(int? Page, string[] Tags, [FromHeader(Name = "X-Branch")] string? Branch);

public sealed class Reminders : BackgroundService
{
    public static readonly Channel<string> Due = Channel.CreateUnbounded<string>();

    protected override async Task ExecuteAsync(CancellationToken stopping)
    {
        await foreach (string reader in Due.Reader.ReadAllAsync(stopping))
            Sink = reader;
    }
}

/// <summary>An API with the middleware that services add as they grow: filters, validation, limits, caches and policies.</summary>
static class Counter
{
    public static void Run()
    {
        WebApplicationBuilder builder = Site.Builder();
        builder.Services.AddHostedService<Reminders>().AddHttpClient().AddHttpContextAccessor();
        builder.Services.AddValidation().AddProblemDetails().AddResponseCompression().AddOutputCache().AddDistributedMemoryCache().AddSession();
        builder.Services.AddRateLimiter(limits => limits.AddFixedWindowLimiter("fair", it => (it.PermitLimit, it.Window) = (100_000, TimeSpan.FromMinutes(1))));
        builder.Services.AddAuthentication().AddCookie();
        builder.Services.AddAuthorizationBuilder().AddPolicy("clerk", policy => policy.RequireRole("clerk"));
        WebApplication app = builder.Build();
        app.UseExceptionHandler().UseStatusCodePages().UseResponseCompression().UseRateLimiter().UseAuthentication().UseAuthorization().UseSession().UseOutputCache();
        app.MapGet("/badge", (HttpContext context) => context.SignInAsync(new(new ClaimsIdentity([new(ClaimTypes.Role, "clerk")], "badge"))));
        app.MapGet("/hours", () => new[] { 9, 17 }).CacheOutput();
        app.MapGet("/basket", (HttpContext context) => context.Session.SetString("last", context.Session.GetString("last") ?? "none"));

        RouteGroupBuilder group = app.MapGroup("/v1").RequireRateLimiting("fair").WithTags("reservations");
        group.AddEndpointFilter(async (call, next) => call.Arguments.Contains(13) ? Results.Problem("unlucky") : await next(call));
        group.MapGet("/held/{number:int:min(0)}", Results<Ok<Shelf>, NotFound> (int number) => number < 50 ? TypedResults.Ok(new Shelf(1, number)) : TypedResults.NotFound());
        group.MapGet("/held", ([AsParameters] Paging paging, CancellationToken token) => paging.Tags).RequireAuthorization("clerk");
        group.MapPost("/held", async (Reservation reservation) => await Reminders.Due.Writer.WriteAsync(reservation.Reader));
        group.MapPost("/slip", ([FromForm] string reader, IFormFile scan) => Results.Accepted(null, scan.Length)).DisableAntiforgery();
        Site.Serve(app, 2, Browse);
    }

    static async Task Browse(HttpClient client)
    {
        client.DefaultRequestHeaders.AcceptEncoding.ParseAdd("gzip");
        using var slip = new MultipartFormDataContent { { new StringContent("zo"), "reader" }, { new ByteArrayContent(new byte[300]), "scan", "slip.png" } };
        (await client.PostAsync("/v1/slip", slip)).EnsureSuccessStatusCode();
        foreach (string path in new[] { "/badge", "/hours", "/hours", "/basket", "/basket", "/v1/held?page=2&tags=a&tags=b" })
            (await client.GetAsync(path)).EnsureSuccessStatusCode();
        for (int number = 0; number < 60; number++)
            Sink = (await client.GetAsync($"/v1/held/{number}"), await client.PostAsJsonAsync("/v1/held", new Reservation("zo@example.org", number % 30 == 0 ? 0 : 1, Genre.History)));
    }
}
