// Before.cs with changes that break its callers, and some that do not.
#if FRIEND
[assembly: System.Runtime.CompilerServices.InternalsVisibleTo("app")]
#endif

public interface IGrows { int Old(); int New(); }
public interface IGrowsWithDefault { int New() => 1; }
public interface IGrowsStatic { static abstract int New(); }
internal interface IHidden { }
public interface IShrinks { }
public interface IPicky { void Take<T>(); }
public abstract class Grows { public abstract int New(); }
public sealed class Sealed { }
public interface BecomesInterface { }
public class BecomesClass { }
internal class Hidden { public static int Count; public static void Run() { } }
public class Root { public virtual int Get() => 0; }
public class Final : Root { public sealed override int Get() => 1; }
public class Widened { public virtual int Get() => 1; }
public class Narrowed { internal virtual int Get() => 1; public int Call() => Get(); }
public class Picky { public virtual void Take<T>() { } }
public class Box<T> where T : struct { public static int Count; }
public class Outer { private class Private { } protected class Protected { } }
public abstract class Holder { public Holder() { } }

public class Members
{
    private int Field;
    internal static int Static;
    public Members() { }
    private Members(int hidden) { }
    private static int Private(int number, string text, ref long total, System.Collections.Generic.List<int>[] lists) => 1;
    internal static int Internal() => 2;
    protected static int Protected() => 3;
    protected internal static int ProtectedOrInternal() => 4;
    private protected static int ProtectedAndInternal() => 5;
    public static int Constrained<T>() where T : class => 6;
    public static int Generic<T>() => 7;
    private static int HiddenGeneric<T>(T value) => 8;
    public static object MakeHidden() => new Hidden();
}
