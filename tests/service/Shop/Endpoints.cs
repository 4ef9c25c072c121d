using System.ComponentModel.DataAnnotations;
using System.Security.Claims;
using Microsoft.AspNetCore.Authentication.BearerToken;
using Microsoft.AspNetCore.Authorization;
using Microsoft.AspNetCore.Http.HttpResults;
using Microsoft.AspNetCore.Mvc;
using Microsoft.Extensions.Options;

namespace Shop;

public readonly record struct Search(string Word, int? Limit, Size[] Sizes, [FromHeader(Name = "X-Day")] DateOnly? Day);

/// <summary>The minimal APIs.</summary>
static class Endpoints
{
    static int counted;

    public static void Map(WebApplication app)
    {
        app.MapGet("/", () => "open");
        app.MapGet("/protocol", (HttpRequest request) => $"{request.Scheme} {request.Protocol}");
        app.MapGet("/terms", (IOptionsSnapshot<Terms> terms) => terms.Value);
        app.MapGet("/deliver/{street:alpha:minlength(3)}", (string street, Courier courier) => courier.Deliver(street));
        app.MapGet("/fail", string () => throw new InvalidOperationException("on purpose"));
        app.MapGet("/cached", () => Interlocked.Increment(ref counted)).CacheOutput();
        app.MapGet("/limited", () => "once").RequireRateLimiting("once");
        app.MapGet("/visits", (HttpContext context) =>
        {
            context.Session.SetInt32("visits", (context.Session.GetInt32("visits") ?? 0) + 1);
            return context.Session.GetInt32("visits");
        });
        app.MapGet("/drain", async (HttpResponse response, IHostApplicationLifetime lifetime) =>
        {
            await response.WriteAsync("begun, ");
            var stopping = new TaskCompletionSource(TaskCreationOptions.RunContinuationsAsynchronously);
            lifetime.ApplicationStopping.Register(stopping.SetResult);
            await stopping.Task;
            await response.WriteAsync("and finished while stopping");
        });
        MapOrders(app.MapGroup("/api").AddEndpointFilter(async (call, next) =>
        {
            call.HttpContext.Response.Headers["X-Arguments"] = call.Arguments.Count.ToString();
            return await next(call);
        }));
        MapAccounts(app);
    }

    static void MapOrders(RouteGroupBuilder api)
    {
        api.MapGet("/orders/{id:int}", Results<Ok<Order>, NotFound> (int id, Orders orders) => id < 100 ? TypedResults.Ok(orders.Find(id)) : TypedResults.NotFound());
        api.MapPost("/orders", (Order order, Orders orders) => Results.Created($"/api/orders/{order.Id}", new { Total = orders.Total(order) }));
        api.MapGet("/search", ([AsParameters] Search search) => search);
        api.MapGet("/portion", ([Range(1, 5)] int count) => count / 2.0);
        api.MapGet("/lines", (Orders orders) => orders.Find(2).Lines.ToAsyncEnumerable());
        api.MapGet("/events", (Orders orders) => TypedResults.ServerSentEvents(orders.Find(1).Lines.ToAsyncEnumerable(), "line"));
        api.MapPost("/form", ([FromForm] Order order) => order).DisableAntiforgery();
        api.MapPost("/upload", (IFormFile file, [FromForm] Guid key) => new { file.FileName, file.Length, key }).DisableAntiforgery();
    }

    static void MapAccounts(WebApplication app)
    {
        static ClaimsPrincipal Person(string role) => new(new ClaimsIdentity([new(ClaimTypes.Name, "Ada"), new(ClaimTypes.Role, role)], "password"));
        app.MapGet("/enter/{role}", (string role) => Results.SignIn(Person(role)));
        app.MapGet("/token", () => Results.SignIn(Person("robot"), authenticationScheme: BearerTokenDefaults.AuthenticationScheme));
        app.MapGet("/till", (ClaimsPrincipal user) => user.Identity!.Name).RequireAuthorization("staff");
        app.MapGet("/stock", [Authorize(AuthenticationSchemes = BearerTokenDefaults.AuthenticationScheme)] (ClaimsPrincipal user) => user.IsInRole("robot"));
    }
}
