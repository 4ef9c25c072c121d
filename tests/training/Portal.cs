using System.ComponentModel.DataAnnotations;
using System.Net.WebSockets;
using System.Security.Claims;
using System.Text;
using System.Text.RegularExpressions;
using Microsoft.AspNetCore.Authentication;
using Microsoft.AspNetCore.Authorization;
using Microsoft.AspNetCore.Mvc;
using Microsoft.AspNetCore.SignalR;
using static Library;

public sealed class Membership
{
    [Required, StringLength(40), Display(Name = "Full name")] public string Name { get; set; } = "";
    [Range(1900, 2100)] public int Born { get; set; }
    [DataType(DataType.Date)] public DateTime? Until { get; set; }
    public Genre Favourite { get; set; }
    public bool WantsNotices { get; set; }
}

public sealed class DeskController(Catalogue catalogue, ILogger<DeskController> log) : Controller
{
    public IActionResult Index(int id = 0)
    {
        ViewBag.Heading = "New on the shelves";
        return View(Enumerable.Range(id + 1, 6).Select(catalogue.Find).ToList());
    }

    [Authorize, ResponseCache(NoStore = true)]
    public IActionResult Loans() => Json(catalogue.Find(1).Loans);

    [HttpPost, ValidateAntiForgeryToken]
    public async Task<IActionResult> Join(Membership membership)
    {
        if (!ModelState.IsValid)
            return BadRequest(ModelState);
        log.LogDebug("{Name} joins", membership.Name);
        await HttpContext.SignInAsync(new(new ClaimsIdentity([new(ClaimTypes.Name, membership.Name)], "card")));
        TempData["Greeting"] = "Welcome";
        return RedirectToAction(nameof(Index));
    }
}

public sealed class HoursViewComponent : ViewComponent
{
    public IViewComponentResult Invoke() => Content("nine to five");
}

public sealed class Announcements : Hub
{
    public Task Announce(string text, int room) => Clients.Caller.SendAsync("heard", text, room);
}

/// <summary>A site for browsers: views, pages, components, forms, files, cookies and a hub.</summary>
static class Portal
{
    public static void Run()
    {
        WebApplicationBuilder builder = Site.Builder();
        Catalogue.AddTo(builder.Services, builder.Configuration);
        builder.Services.AddControllersWithViews();
        builder.Services.AddRazorPages();
        builder.Services.AddRazorComponents();
        builder.Services.AddSignalR();
        builder.Services.AddAuthentication().AddCookie();
        builder.Services.AddProblemDetails().AddCors().AddHealthChecks();
        WebApplication app = builder.Build();
        app.UseExceptionHandler("/Desk").UseHsts().UseHttpsRedirection().UseStaticFiles().UseRouting();
        app.UseCors().UseAuthentication().UseAuthorization().UseAntiforgery();
        app.MapStaticAssets();
        app.MapControllerRoute("default", "{controller=Desk}/{action=Index}/{id?}").WithStaticAssets();
        app.MapRazorPages().WithStaticAssets();
        app.MapGet("/spine/{pages}", (int pages) => new Microsoft.AspNetCore.Http.HttpResults.RazorComponentResult<Training.Parts.Spine>(new { Pages = pages }));
        app.MapHub<Announcements>("/announcements");
        app.MapHealthChecks("/ready");
        Site.Serve(app, 2, Browse);
    }

    static async Task Browse(HttpClient client)
    {
        for (int number = 0; number < Rounds(200); number++)
        {
            Sink = (await client.GetStringAsync($"/Desk/Index/{number}"), await client.GetStringAsync($"/Card?born={1950 + number % 9}"));
            if (number % 20 == 0)
                await Join(client, number);
        }
        using var socket = new ClientWebSocket();
        await socket.ConnectAsync(new UriBuilder(client.BaseAddress!) { Scheme = "ws", Path = "announcements" }.Uri, client, default);
        foreach (string message in new[] { """{"protocol":"json","version":1}""", """{"type":1,"target":"Announce","arguments":["quiet",2]}""" })
        {
            await socket.SendAsync(Encoding.UTF8.GetBytes(message + '\x1e'), WebSocketMessageType.Text, true, default);
            await socket.ReceiveAsync(new byte[256], default);
        }
        await socket.CloseAsync(WebSocketCloseStatus.NormalClosure, null, default);
    }

    static async Task Join(HttpClient client, int number)
    {
        Dictionary<string, string> form = new()
        {
            ["__RequestVerificationToken"] = Regex.Match(await client.GetStringAsync("/Card"), "Token\".*?value=\"(.*?)\"").Groups[1].Value,
            ["Name"] = Word(), ["Born"] = "1984", ["Favourite"] = "Poetry", ["WantsNotices"] = "true",
        };
        foreach (string path in new[] { "/Card", "/Desk/Join" })
            (await client.PostAsync(path, new FormUrlEncodedContent(form))).EnsureSuccessStatusCode();
        foreach (string path in new[] { "/", "/Desk/Loans", "/reading.css", "/ready", $"/spine/{number}" })
            Sink = await client.GetStringAsync(path);
    }
}
