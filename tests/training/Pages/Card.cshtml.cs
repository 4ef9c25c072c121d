using Microsoft.AspNetCore.Mvc;
using Microsoft.AspNetCore.Mvc.RazorPages;

public sealed class CardModel : PageModel
{
    [BindProperty] public Membership Membership { get; set; } = new();

    public void OnGet(int born) => Membership.Born = born;

    public async Task<IActionResult> OnPostAsync() => await Task.FromResult(ModelState.IsValid) ? RedirectToPage() : Page();
}
