from probdyn_ros.nodes.estimator import main

main()
