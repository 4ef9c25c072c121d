using System;

static class Check
{
    public static void Show(string label, object value) => Console.WriteLine($"{label}: {value ?? "null"}");

    public static string List<T>(T[] items) => items == null ? "null" : $"[{string.Join(", ", items)}]";

    public static void Fails(string label, Action action)
    {
        try
        {
            action();
            Show(label, "no exception");
        }
        catch (Exception e)
        {
            Show(label, $"{e.GetType().Name}: {e.Message}");
        }
    }
}
