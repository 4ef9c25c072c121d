using System;
using System.Diagnostics.Tracing;
using System.Threading;
using ActivityControl = Interop.Advapi32.ActivityControl;

namespace Cilc;

/// <summary>
/// What <see cref="EventSource"/> expects of its runtime. The compiler decides <see cref="EventSource.IsSupported"/> for
/// each program, and where that is false none of this folder is compiled.
/// </summary>
internal static unsafe class EventSources
{
    private const string Namespace = "System.Diagnostics.Tracing.";

    [ThreadStatic]
    private static Guid activity;

    private static int exceptionCount;

    /// <summary>What the calling thread's events belong to, unless they say otherwise.</summary>
    public static Guid CurrentActivity => activity;

    public static void Start()
    {
        // A source describes its events by reflecting on its own methods.
        Demands.Metadata();
        EventSource.InitializeDefaultEventSources();
    }

    public static void CountException() => Interlocked.Increment(ref exceptionCount);

    [Replace("System.Exception")]
    private static uint GetExceptionCount() => (uint)exceptionCount;

    [OpenOnly, QCall]
    private static uint AssemblyNative_GetAssemblyCount() => (uint)AppDomain.CurrentDomain.GetAssemblies().Length;

    [Replace(Namespace + "EventProvider", ".ctor")]
    private static void InitializeProvider(EventProvider self, EventProviderType type) =>
        self._eventProvider = type == EventProviderType.EventPipe ? new Provider(self) : new EventProviderImpl();

    /// <summary>It would pass events on to LTTng.</summary>
    [Replace(Namespace + "XplatEventLogger")]
    private static EventListener? InitializePersistentListener() => null;

    // The dispatcher carries CoreCLR's own events to listeners. This runtime raises none.

    [Replace(Namespace + "EventPipeEventDispatcher", ".ctor")]
    private static void InitializeDispatcher(EventPipeEventDispatcher self) { }

    [Replace(Namespace + "EventPipeEventDispatcher")]
    private static void SendCommand(
        EventPipeEventDispatcher self, EventListener listener, EventCommand command, bool enable, EventLevel level, EventKeywords keywords) { }

    [Replace(Namespace + "EventPipeEventProvider")]
    private static int EventActivityIdControl(ActivityControl control, ref Guid id)
    {
        switch (control)
        {
            case ActivityControl.EVENT_ACTIVITY_CTRL_GET_ID: id = activity; break;
            case ActivityControl.EVENT_ACTIVITY_CTRL_SET_ID: activity = id; break;
            case ActivityControl.EVENT_ACTIVITY_CTRL_CREATE_ID: id = Guid.NewGuid(); break;
            case ActivityControl.EVENT_ACTIVITY_CTRL_GET_SET_ID: (id, activity) = (activity, id); break;
            case ActivityControl.EVENT_ACTIVITY_CTRL_CREATE_SET_ID: (id, activity) = (activity, Guid.NewGuid()); break;
            default: return 1;
        }
        return 0;
    }
}
