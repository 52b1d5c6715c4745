"""The estimator node's services, apart from `~/expect_contact`."""

from collections.abc import Callable
from concurrent.futures import Future

from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.store import ModelStore

NO_FILE = "there is no model file: start the node with the parameter 'model'"
NO_STATES = "no joint states have come yet"


class Services:
    """`estimator` gives the node's, once it has one."""

    def __init__(
        self,
        node: Node,
        estimator: Callable[[], Estimator | None],
        store: ModelStore | None,
        reset: Callable[[Estimator], str],
        set_learning: Callable[[bool], None],
    ) -> None:
        self._node, self._estimator, self._store, self._set_learning = node, estimator, store, set_learning
        node.create_service(Trigger, "~/save", self._save)
        node.create_service(Trigger, "~/reset", self._trigger(reset))
        node.create_service(Trigger, "~/roll_back", self._trigger(self._roll_back))
        node.create_service(Trigger, "~/payload_changed", self._trigger(_payload_changed))
        node.create_service(Trigger, "~/tare", self._trigger(_tare))
        node.create_service(SetBool, "~/set_learning", self._switch_learning)

    def _save(self, *_: object) -> Trigger.Response | Future:
        if not (store := self._store):
            return Trigger.Response(message=NO_FILE)
        if not (estimator := self._estimator()):
            return Trigger.Response(message=NO_STATES)
        answer, saved = Future[Trigger.Response](), f"saved {store.path}"

        def conclude(save: Future[str]) -> None:
            problem = save.result()
            answer.set_result(Trigger.Response(success=not problem, message=problem or saved))

        store.save(estimator.model).add_done_callback(conclude)
        return answer

    def _trigger(self, action: Callable[[Estimator], str]) -> Callable[..., Trigger.Response]:
        def serve(*_: object) -> Trigger.Response:
            if not (estimator := self._estimator()):
                return Trigger.Response(message=NO_STATES)
            try:
                done = action(estimator)
            except ProbdynError as error:
                return Trigger.Response(message=str(error))
            self._node.get_logger().info(done)
            return Trigger.Response(success=True, message=done)

        return serve

    def _roll_back(self, estimator: Estimator) -> str:
        def restore(model: Model) -> Model:
            estimator.restore(model)
            return estimator.model

        if not (store := self._store):
            raise ProbdynError(NO_FILE)
        return f"back to {store.roll_back(estimator.model, restore)}"

    def _switch_learning(self, request: SetBool.Request, _: SetBool.Response) -> SetBool.Response:
        self._set_learning(request.data)
        return SetBool.Response(success=True, message="learning" if request.data else "paused")


def _payload_changed(estimator: Estimator) -> str:
    estimator.payload_changed()
    return "learning the payload"


def _tare(estimator: Estimator) -> str:
    estimator.tare()
    return "tared"
