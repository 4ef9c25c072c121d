// The library as App.cs is compiled against it. After.cs is what the application then runs with.
public interface IGrows { int Old(); }
public interface IGrowsWithDefault { }
public interface IGrowsStatic { }
public interface IHidden { }
public interface IShrinks { void Gone(); }
public interface IPicky { void Take<T>() where T : class; }
public abstract class Grows { }
public class Sealed { }
public class BecomesInterface { }
public interface BecomesClass { }
public class Hidden { public static int Count; public static void Run() { } }
public class Final { public virtual int Get() => 1; }
public class Widened { protected virtual int Get() => 1; }
public class Narrowed { public virtual int Get() => 1; public int Call() => Get(); }
public class Picky { public virtual void Take<T>() where T : class { } }
public class Box<T> { public static int Count; }
public class Outer { public class Private { } public class Protected { } }
public class Holder { public Holder() { } }

public class Members
{
    public int Field;
    public static int Static;
    public Members() { }
    public Members(int hidden) { }
    public static int Private(int number, string text, ref long total, System.Collections.Generic.List<int>[] lists) => 1;
    public static int Internal() => 2;
    public static int Protected() => 3;
    public static int ProtectedOrInternal() => 4;
    public static int ProtectedAndInternal() => 5;
    public static int Constrained<T>() => 6;
    public static int Generic<T>() => 7;
    public static int HiddenGeneric<T>(T value) => 8;
    public static object MakeHidden() => new Hidden();
}
