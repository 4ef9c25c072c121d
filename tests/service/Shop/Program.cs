using Microsoft.AspNetCore.Authentication.Cookies;
using Microsoft.AspNetCore.RateLimiting;
using Shop;
using Shop.Components;

WebApplicationBuilder builder = WebApplication.CreateBuilder(args);
builder.Services.Configure<Terms>(builder.Configuration.GetSection("Terms"));
builder.Services.AddSingleton(typeof(IShelf<,>), typeof(Shelf<,>)).AddScoped<Orders>();
builder.Services.AddSingleton<Courier>().AddHostedService(services => services.GetRequiredService<Courier>());
builder.Services.AddControllersWithViews().AddXmlSerializerFormatters();
builder.Services.AddRazorPages();
builder.Services.AddRazorComponents();
builder.Services.AddSignalR();
builder.Services.AddValidation().AddProblemDetails().AddOutputCache().AddResponseCompression().AddHealthChecks();
builder.Services.AddDistributedMemoryCache().AddSession();
builder.Services.AddRateLimiter(limits => limits.AddFixedWindowLimiter("once", it => (it.PermitLimit, it.Window) = (1, TimeSpan.FromHours(1))));
builder.Services.AddAuthentication(CookieAuthenticationDefaults.AuthenticationScheme).AddCookie().AddBearerToken();
builder.Services.AddAuthorizationBuilder().AddPolicy("staff", policy => policy.RequireRole("staff"));

WebApplication app = builder.Build();
app.UseExceptionHandler().UseResponseCompression().UseStaticFiles().UseRouting().UseRateLimiter();
app.UseAuthentication().UseAuthorization().UseAntiforgery().UseSession().UseOutputCache();
Endpoints.Map(app);
app.MapControllers();
app.MapRazorPages();
app.MapRazorComponents<Page>();
app.MapHub<Kitchen>("/kitchen");
app.MapHealthChecks("/health");
app.Run();
