from probdyn_ros.nodes.simulator import main

main()
