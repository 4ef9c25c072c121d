using System.Diagnostics;
using static Library;

/// <summary>What a command-line tool does once: it looks round, reads its input, reports, and complains.</summary>
static class Terminal
{
    public static void Run()
    {
        long started = Stopwatch.GetTimestamp();
        var watch = Stopwatch.StartNew();
        Sink = (Environment.GetCommandLineArgs(), Environment.CurrentDirectory, Environment.ProcessorCount, AppContext.BaseDirectory);
        Sink = (Console.ReadLine(), Console.In.ReadToEnd());
        Console.WriteLine("Catalogue");
        Console.WriteLine();
        foreach (Book book in Books(3))
        {
            Console.Write(book.Title);
            Console.Write(':');
            Console.Write(book.Pages);
            Console.Write(" by {0}", book.Authors[0].Name);
            Console.WriteLine(book.Pages);
            Console.WriteLine(book.Number);
            Console.WriteLine(book.Mass);
            Console.WriteLine(book.IsLent);
            Console.WriteLine(book.Shelf);
            Console.WriteLine("Filed under {0}", book.Genre);
        }
        try
        {
            Sink = File.ReadAllText("overdue.txt");
        }
        catch (IOException missing)
        {
            Console.Error.WriteLine(missing.Message);
        }
        Console.Error.Write($"{watch.ElapsedMilliseconds} ms, {watch.Elapsed.TotalSeconds:F2} s, {Stopwatch.GetElapsedTime(started)}");
        Console.Error.WriteLine();
        Console.Out.Flush();
    }
}
