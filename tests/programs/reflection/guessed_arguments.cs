// A build guesses the type arguments that MakeGenericMethod will get. A wrong guess must give no warning.
using System;

Console.WriteLine(Activator.CreateInstance(typeof(Asker<>).MakeGenericType(args.Length.GetType())));
try
{
    typeof(Cursor).GetMethod("Describe").MakeGenericMethod(typeof(Cursor));
}
catch (Exception refusal)
{
    Console.WriteLine(refusal.GetType().Name);
}

public ref struct Cursor
{
    public string Describe<T>() => Names.Of<T>();
}

public static class Names
{
    public static string Of<T>() => typeof(T).Name;
}

public class Asker<T>
{
    public override string ToString() => typeof(Cursor).GetMethod("Describe").MakeGenericMethod(typeof(T)).ToString();
}
