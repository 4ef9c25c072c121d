using Microsoft.AspNetCore.Mvc;
using Microsoft.AspNetCore.Mvc.Filters;

namespace Shop;

public sealed class StampAttribute : ActionFilterAttribute
{
    public override void OnResultExecuting(ResultExecutingContext context) =>
        context.HttpContext.Response.Headers["X-Action"] = context.ActionDescriptor.DisplayName;
}

[ApiController, Route("bills"), Stamp]
public sealed class BillsController(Orders orders) : ControllerBase
{
    [HttpGet("{id}")]
    public ActionResult<Order> Get(int id) => id < 100 ? orders.Find(id) : NotFound();

    [HttpPost]
    public async ValueTask<string> Post(Order order, [FromQuery] Dictionary<string, Size> extras)
    {
        await Task.Yield();
        return $"{orders.Total(order)} {string.Join(' ', extras)}";
    }
}

[Route("orders")]
public sealed class OrdersController(Orders orders) : Controller
{
    [HttpGet("{id:int}")]
    public IActionResult Show(int id)
    {
        ViewBag.Title = $"Order {id}";
        return View(orders.Find(id));
    }
}

public sealed class TotalViewComponent(Orders orders) : ViewComponent
{
    public IViewComponentResult Invoke(Order order) => Content(orders.Total(order));
}
